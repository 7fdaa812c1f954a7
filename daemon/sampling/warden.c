#include "daemon/sampling/warden.h"
#include "daemon/log.h"

#include <malloc.h>

#include "base/number.h"
#include "collect/governor.h"
#include "daemon/sampling/bursts.h"
#include "daemon/sampling/children.h"
#include "daemon/sampling/cpus.h"
#include "daemon/sampling/demand.h"

/* How often the cost is measured and the ring read, and how long a missing translation may wait. */
#define INTERVAL_NS SECOND
#define WAKE_GAP_NS (100 * MILLISECOND)
#define DEMAND_INTERVAL_NS (250 * MILLISECOND)

enum {
    RING_BYTES = 2 << 20,
    DEMAND_CODE_BYTES = 8 << 20,
    BUDGET_BYTES_PER_FILE = 64 << 10, /* an open one takes the worker about a fifth of that */
    MOST_BUDGET_USED = 1 << 30,
};

struct warden {
    const struct warden_start *start;
    sd_event *loop;
    struct sampler *sampler;
    struct cpus cpus;
    struct bursts bursts;
    struct children children;
    struct governor governor;
    uint64_t began_ns, setup_cpu_ns, store_ns;
    struct error *failure;
};

static bool is_on_demand(const struct warden *warden)
{
    return warden->start->pidfd >= 0;
}

static double budget_of(const struct warden *warden)
{
    return (is_on_demand(warden) ? warden->start->demand.overhead_percent
                                 : warden->children.start.settings.cpu_percent) /
           100;
}

static struct host_usage host_usage_of(const struct warden *warden)
{
    return (struct host_usage){
        .cpus = warden->cpus.sampled,
        .wall_ns = clock_ns(CLOCK_MONOTONIC) - warden->began_ns,
        .user_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - warden->setup_cpu_ns +
                   children_cpu_ns(&warden->children) + warden->store_ns,
        .spacing_ns = warden->bursts.spacing_ns,
        .interrupts_idle_cpus = !warden->start->cgroup,
    };
}

static void set_pace(struct warden *warden)
{
    uint64_t period_ns = warden->governor.period_ns;
    uint64_t spacing_ns =
        is_on_demand(warden) ? 0 : bursts_spacing_ns(&warden->bursts, budget_of(warden), period_ns);
    if (spacing_ns)
        sampler_set_bursts(warden->sampler, spacing_ns, period_ns);
    else
        sampler_set_period(warden->sampler, period_ns);
    bursts_plan(&warden->bursts, spacing_ns, period_ns);
}

static void govern(struct warden *warden)
{
    const struct statistics statistics = warden->children.start.status->statistics;
    const struct host_usage host = host_usage_of(warden);
    warden->governor.budget = budget_of(warden);
    governor_update(&warden->governor, &statistics, is_on_demand(warden) ? NULL : &host);
    set_pace(warden);
}

static void send_report(const struct warden *warden)
{
    const struct children *children = &warden->children;
    const struct worker_status *status = children->start.status;
    struct message message = {
        MESSAGE_REPORT, .report = {.source = children->start.channels.source,
                                   .period_ns = governor_tick_period_ns(&warden->governor),
                                   .cpus = warden->cpus.sampled,
                                   .cost_percent = 100 * governor_share(&warden->governor),
                                   .cost_ns = warden->governor.cost_ns,
                                   .traces = status->statistics.traces,
                                   .complete_traces = complete_traces(&status->statistics),
                                   .branches = status->statistics.branches,
                                   .worker_restarts = children->restarts,
                                   .hung_files = children->hung_files,
                                   .lost_batches = status->lost_batches + children->lost_batches}};
    memcpy(message.report.drops, status->statistics.drops, sizeof message.report.drops);
    message.report.drops[DROP_EXCLUDED] += status->excluded_traces;
    if (warden->cpus.obstacle)
        snprintf(message.report.obstacle, sizeof message.report.obstacle, "%s",
                 warden->cpus.obstacle->message);
    message_send(warden->start->server, &message, -1, -1);
}

static int on_timer(sd_event_source *source, uint64_t time, void *context)
{
    (void)time;
    struct warden *warden = context;
    if ((warden->failure = children_check(&warden->children)) ||
        (!is_on_demand(warden) && (warden->failure = cpus_follow(&warden->cpus))))
        return sd_event_exit(warden->loop, 0);
    /* Sampling has not begun until a worker is known to work. */
    bool begun = warden->children.start.status->heartbeats;
    if (begun) {
        govern(warden);
        send_report(warden);
    }
    timer_restart(source, begun ? warden->children.start.interval_ns
                                : warden->children.start.interval_ns / 10);
    return 0;
}

static int on_server(sd_event_source *source, int fd, uint32_t events, void *context)
{
    (void)source, (void)events;
    struct warden *warden = context;
    SCOPED(received_close) struct received received = NOTHING_RECEIVED;
    const struct message *message = &received.message;
    if (!message_receive(fd, &received))
        return sd_event_exit(warden->loop, 0);
    if (message->kind == MESSAGE_DRAIN)
        children_drain(&warden->children, message->ticket);
    else if (message->kind == MESSAGE_SETTINGS)
        children_configure(&warden->children, &message->settings);
    else if (message->kind == MESSAGE_COST)
        warden->store_ns += message->cost_ns;
    return 0;
}

static struct error *load_sampler(struct warden *warden)
{
    const struct settings *settings = &warden->start->settings;
    uint32_t budget_bytes = (uint32_t)MIN(settings->memory_bytes, MOST_BUDGET_USED);
    const struct sampler_settings wanted = {
        .forces_source = settings->source != SOURCE_COUNT,
        .source = (enum source)settings->source,
        .samples_real_time = settings->realtime,
        .sizes = {is_on_demand(warden) ? DEMAND_CODE_BYTES : budget_bytes / 16 * 5, RING_BYTES,
                  budget_bytes / BUDGET_BYTES_PER_FILE, budget_of(warden),
                  .with_kernel = settings->kernel && !is_on_demand(warden)},
        .wake_gap_ns = is_on_demand(warden) ? 0 : WAKE_GAP_NS,
    };
    TRY(sampler_new(&wanted, &warden->sampler));
    const char *obstacle = kernel_reach_obstacle(sampler_kernel_reach(warden->sampler));
    if (obstacle)
        log_event(warden->start->log, LOG_WARNING, "kernel-timer-samples",
                  KERNEL_TIMER_SAMPLES ": %s", obstacle);
    malloc_trim(0); /* loading has read all of the kernel's types */
    warden->children.start.channels = *sampler_channels(warden->sampler);
    uint64_t interrupt_ns = sampler_interrupt_ns(warden->sampler);
    warden->governor =
        governor_new(budget_of(warden), warden->children.start.channels.source, interrupt_ns);
    TRY(bursts_start(&warden->bursts, warden->loop, warden->sampler));
    set_pace(warden);
    return NULL;
}

static struct error *watch(struct warden *warden)
{
    const struct warden_start *start = warden->start;
    if (!is_on_demand(warden)) {
        warden->cpus.sampler = warden->sampler;
        return cpus_start(&warden->cpus, start->settings.realtime);
    }
    TRY(watch_demanded(warden->sampler, &start->demand));
    /* Only if it still lives was the pid its own throughout. */
    return pidfd_has_ended(start->pidfd) ? error_new("the process has ended") : NULL;
}

static void warden_free(struct warden *warden)
{
    children_free(&warden->children);
    bursts_free(&warden->bursts);
    cpus_free(&warden->cpus);
    sampler_free(warden->sampler);
    sd_event_unref(warden->loop);
}

struct error *warden_run(const struct warden_start *start)
{
    SCOPED(warden_free)
    struct warden warden = {.start = start, .cpus = {.cgroup_path = start->cgroup, .cgroup = -1}};
    TRY(loop_check(sd_event_new(&warden.loop)));
    warden.children = (struct children){
        warden.loop, start->server, start->log,
        .start = {.settings = start->settings,
                  .interval_ns = is_on_demand(&warden) ? DEMAND_INTERVAL_NS : INTERVAL_NS,
                  .on_demand = is_on_demand(&warden)}};
    if (start->cgroup && start->is_first && !is_on_demand(&warden)) /* its name may be mistyped */
        TRY(cgroup_open(start->cgroup, &warden.cpus.cgroup));
    TRY(load_sampler(&warden));
    TRY(children_start(&warden.children));
    TRY(watch(&warden));
    warden.began_ns = clock_ns(CLOCK_MONOTONIC);
    warden.setup_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    TRY(loop_watch(warden.loop, NULL, start->server, on_server, &warden));
    TRY(loop_timer(warden.loop, NULL, 10 * MILLISECOND, on_timer, &warden));
    TRY(loop_check(sd_event_loop(warden.loop)));
    return warden.failure ? warden.failure : TAKE(warden.children.failure);
}
