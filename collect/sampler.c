#include "collect/sampler.h"

#include <errno.h>

#include "base/clock.h"
#include "base/number.h"
#include "collect/branch_counters.h"
#include "collect/refusal.h"
#include "collect/trial.h"

struct watch {
    int fd;
    int cpu; /* -1 for a thread */
    struct trigger trigger;
};

struct sampler {
    struct sampler_settings settings;
    struct working_source source;
    cpu_set_t avoided_cpus;
    VECTOR(struct watch) watches;
    bool watches_threads;
};

struct error *sampler_new(const struct sampler_settings *settings, struct sampler **sampler)
{
    SCOPED(sampler_free_guard) struct sampler *made = NEW(struct sampler);
    made->settings = *settings;
    if (!settings->samples_real_time)
        made->avoided_cpus = isolated_cpus();
    TRY(find_working_source(&made->source, settings->forces_source ? &settings->source : NULL,
                            settings->sizes));
    const struct shared_arrays *arrays = &made->source.programs.arrays;
    for (uint32_t cpu = 0; cpu < arrays->channels.cpu_count; cpu++)
        arrays->cpus[cpu].isolated = CPU_ISSET(cpu, &made->avoided_cpus) != 0;
    arrays->controls->samples_real_time = settings->samples_real_time;
    arrays->controls->kernel_only = settings->kernel_only;
    arrays->controls->interrupt_ns = made->source.interrupt_ns;
    arrays->controls->wake_gap_ns = settings->wake_gap_ns ?: MILLISECOND;
    *sampler = TAKE(made);
    return NULL;
}

void sampler_stop(struct sampler *sampler)
{
    vector_for_each (watch, &sampler->watches)
        close(watch->fd);
    vector_free(&sampler->watches);
    sampler->watches_threads = false;
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    sampler_stop(sampler);
    programs_unload(&sampler->source.programs);
    free(sampler);
}

const struct channels *sampler_channels(const struct sampler *sampler)
{
    return &sampler->source.programs.arrays.channels;
}

uint64_t sampler_interrupt_ns(const struct sampler *sampler)
{
    return sampler->source.interrupt_ns;
}

enum thread_guard sampler_thread_guard(const struct sampler *sampler)
{
    if (!sampler->source.programs.arrays.controls->guards_reads)
        return GUARD_NONE;
    return sampler->source.build == PROGRAMS_PORTABLE ? GUARD_PAGE_TABLES : GUARD_LOCK;
}

enum kernel_reach sampler_kernel_reach(const struct sampler *sampler)
{
    return sampler->source.programs.arrays.controls->kernel_reach;
}

const char *kernel_reach_obstacle(enum kernel_reach reach)
{
    switch (reach) {
    case KERNEL_OTHER_MACHINE:
        return "run-ahead in the kernel needs x86-64";
    case KERNEL_LACKS_SYMBOLS:
        return "it was built without CONFIG_KALLSYMS_ALL";
    case KERNEL_IS_CONFIDENTIAL:
        return "its memory is encrypted, and not every page of that may be read";
    case KERNEL_HAS_OTHER_TABLES:
        return "its page tables do not show which memory is RAM";
    default:
        return NULL;
    }
}

uint64_t sampler_watched_ns(const struct sampler *sampler)
{
    uint64_t watched_ns = 0;
    vector_for_each (watch, &sampler->watches)
        watched_ns += event_running_ns(watch->fd);
    return watched_ns;
}

static void set_timers(struct sampler *sampler, uint64_t timer_ns, bool in_bursts)
{
    volatile struct controls *controls = sampler->source.programs.arrays.controls;
    if (timer_ns == controls->timer_ns && in_bursts == controls->in_bursts)
        return;
    controls->timer_ns = MAX(timer_ns, shortest_period_ns());
    vector_for_each (watch, &sampler->watches) {
        event_set_period(watch->fd, watch->trigger, controls->timer_ns);
        if (in_bursts != controls->in_bursts)
            event_pause(watch->fd, in_bursts);
    }
    controls->in_bursts = in_bursts;
}

void sampler_set_period(struct sampler *sampler, uint64_t period_ns)
{
    volatile struct controls *controls = sampler->source.programs.arrays.controls;
    if (!sampler->watches_threads)
        set_timers(sampler, period_ns, false);
    controls->period_ns = MAX(period_ns, controls->timer_ns);
}

void sampler_set_bursts(struct sampler *sampler, uint64_t spacing_ns, uint64_t period_ns)
{
    set_timers(sampler, spacing_ns, true);
    sampler->source.programs.arrays.controls->period_ns = period_ns;
}

static struct watch *watch_of(const struct sampler *sampler, int cpu)
{
    vector_for_each (watch, &sampler->watches)
        if (watch->cpu == cpu)
            return watch;
    return NULL;
}

static void pause_cpu(const struct sampler *sampler, int cpu, bool paused)
{
    const struct watch *watch = watch_of(sampler, cpu);
    if (watch)
        event_pause(watch->fd, paused);
}

void sampler_begin_burst(struct sampler *sampler, int cpu, uint64_t end_ns)
{
    volatile struct cpu_state *state = &sampler->source.programs.arrays.cpus[cpu];
    state->bursts++;
    state->burst_end_ns = end_ns;
    pause_cpu(sampler, cpu, false);
}

uint64_t sampler_burst_end_ns(const struct sampler *sampler, int cpu)
{
    return sampler->source.programs.arrays.cpus[cpu].burst_end_ns;
}

void sampler_end_burst(struct sampler *sampler, int cpu)
{
    pause_cpu(sampler, cpu, true);
}

/* 0, or an errno value. A thread gets an event for each kind of core, and a CPU takes only its own.
 */
static int add_watch(struct sampler *sampler, struct event_target target)
{
    const struct working_source *source = &sampler->source;
    volatile struct controls *controls = source->programs.arrays.controls;
    target.starts_paused = controls->in_bursts;
    target.counts_idle = controls->kernel_reach == KERNEL_RUNS_AHEAD;
    size_t watches = sampler->watches.count;
    for (size_t i = 0; i < source->triggers.count; i++) {
        struct trigger trigger = source->triggers.items[i];
        int fd = event_open(trigger, target, controls->timer_ns, source->programs.tick_fd);
        if (fd >= 0)
            vector_push(&sampler->watches, {fd, target.thread < 0 ? target.cpu : -1, trigger});
        else if (errno != ENOENT || target.thread >= 0)
            return errno;
    }
    sampler->watches_threads |= target.thread >= 0;
    return sampler->watches.count > watches ? 0 : ENOENT;
}

/* Even the interrupts of skipped ticks would delay such a thread. */
static bool must_leave_alone(const struct sampler *sampler, pid_t thread)
{
    int policy = sched_getscheduler(thread) & ~SCHED_RESET_ON_FORK;
    cpu_set_t allowed, avoided;
    if (sampler->settings.samples_real_time || sched_getaffinity(thread, sizeof allowed, &allowed))
        return false;
    CPU_AND(&avoided, &allowed, &sampler->avoided_cpus);
    return policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE ||
           CPU_EQUAL(&avoided, &allowed);
}

static struct error *left_alone(pid_t pid)
{
    return error_cure(error_new("process %d runs in real time or on isolated CPUs", pid),
                      "Add --real-time to sample it all the same.");
}

static struct error *watch_threads(struct sampler *sampler, pid_t pid, const pid_list *threads,
                                   bool follows_forks)
{
    size_t watches = sampler->watches.count;
    bool left_any = false;
    vector_for_each (thread, threads) {
        bool leaves = must_leave_alone(sampler, *thread);
        left_any |= leaves;
        struct event_target target = {*thread, .inherits = true, .only_threads = !follows_forks};
        int code = leaves ? 0 : add_watch(sampler, target);
        if (code && code != ESRCH)
            return error_prefix(sampling_refusal(code, "sample it"), "process %d", pid);
    }
    if (sampler->watches.count > watches)
        return NULL;
    return left_any ? left_alone(pid) : error_system(ESRCH, "process %d", pid);
}

struct error *sampler_watch_processes(struct sampler *sampler, const pid_list *pids, size_t named,
                                      bool follows_forks)
{
    /* All are listed first: a thread that a watched one starts is watched already. */
    auto_free pid_list *threads = memory_new(pids->count + 1, sizeof *threads);
    for (size_t i = 0; i < pids->count; i++)
        threads[i] = proc_threads(pids->items[i]);
    auto_error struct error *failure = NULL;
    bool is_fatal = false;
    for (size_t i = 0; i < pids->count; i++) {
        auto_error struct error *error =
            is_fatal ? NULL : watch_threads(sampler, pids->items[i], &threads[i], follows_forks);
        is_fatal |= error && i < named;
        if (!failure)
            failure = TAKE(error);
        vector_free(&threads[i]);
    }
    return is_fatal || !sampler->watches.count ? TAKE(failure) : NULL;
}

struct error *sampler_watch_command(struct sampler *sampler, pid_t pid)
{
    if (must_leave_alone(sampler, pid))
        return left_alone(pid);
    int code =
        add_watch(sampler, (struct event_target){pid, .inherits = true, .waits_for_exec = true});
    return code ? sampling_refusal(code, "sample the command") : NULL;
}

cpu_set_t sampler_watched_cpus(const struct sampler *sampler)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    vector_for_each (watch, &sampler->watches)
        if (watch->cpu >= 0)
            CPU_SET((size_t)watch->cpu, &cpus);
    return cpus;
}

void sampler_leave_cpu(struct sampler *sampler, int cpu)
{
    struct watch *watch = watch_of(sampler, cpu);
    if (!watch)
        return;
    close(watch->fd);
    *watch = sampler->watches.items[--sampler->watches.count];
}

struct error *sampler_watch_cpu(struct sampler *sampler, int cpu, int cgroup_fd)
{
    sampler_leave_cpu(sampler, cpu);
    if (CPU_ISSET((size_t)cpu, &sampler->avoided_cpus))
        return NULL;
    if (sampler_channels(sampler)->source == SOURCE_HARDWARE) /* the settings may have changed */
        TRY(check_interrupt_allowance(KERNEL_SETTINGS, sampler->source.interrupt_ns));
    int code = add_watch(sampler, (struct event_target){-1, .cpu = cpu, .cgroup_fd = cgroup_fd});
    return code ? error_prefix(sampling_refusal(code, "sample it"), "CPU %d", cpu) : NULL;
}

struct error *sampler_watch_cgroup(struct sampler *sampler, int cgroup_fd)
{
    for (uint32_t cpu = 0; cpu < sampler_channels(sampler)->cpu_count; cpu++) {
        auto_error struct error *error = sampler_watch_cpu(sampler, (int)cpu, cgroup_fd);
        if (error && error->code != ENODEV)
            return TAKE(error);
    }
    return NULL;
}
