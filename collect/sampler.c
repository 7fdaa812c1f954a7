#include "collect/sampler.h"

#include <dirent.h>
#include <errno.h>

#include "base/clock.h"
#include "base/number.h"
#include "collect/events.h"

enum { TRIAL_INTERRUPTS = 15 };

#define TRIAL_PERIOD_NS (200 * MICROSECOND)
#define LONGEST_TRIAL_NS (200 * MILLISECOND)

/* Best first. */
static const struct attempt {
    enum source source;
    enum trigger trigger;
    const char *program;
} attempts[] = {
    {SOURCE_HARDWARE, TRIGGER_CYCLES, "sample_hardware"},
    {SOURCE_HARDWARE, TRIGGER_TAKEN_BRANCHES, "sample_hardware"},
    {SOURCE_RUNAHEAD, TRIGGER_CPU_CLOCK, "sample_runahead"},
    {SOURCE_IP, TRIGGER_CPU_CLOCK, "sample_ip"},
};

struct watch {
    int fd;
    int cpu; /* -1 for a thread */
};

struct sampler {
    struct sampler_settings settings;
    const struct attempt *attempt;
    struct programs programs;
    cpu_set_t avoided_cpus;
    uint64_t interrupt_ns;
    VECTOR(struct watch) watches;
    bool watches_threads;
};

static int compare_times(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Samples this thread while it watches the clock. Virtual machines may accept an event that then
 * never fires, or that brings no records. The gaps in the clock are what an interrupt costs. */
static struct error *run_trial(struct sampler *sampler)
{
    const struct shared_arrays *arrays = &sampler->programs.arrays;
    arrays->controls->on_trial = true;
    auto_close int event = event_open(sampler->attempt->trigger, (struct event_target){0},
                                      TRIAL_PERIOD_NS, sampler->programs.tick_fd);
    if (event < 0)
        return sampling_refusal(errno, "open a perf event");
    uint64_t gaps[TRIAL_INTERRUPTS], ticks = 0, spun_ns = 0;
    uint64_t before = clock_ns(CLOCK_MONOTONIC), last = before;
    size_t count = 0;
    while (count < TRIAL_INTERRUPTS && spun_ns < LONGEST_TRIAL_NS) {
        uint64_t seen = 0;
        for (uint32_t cpu = 0; cpu < arrays->channels.cpu_count; cpu++)
            seen += arrays->cpus[cpu].ticks;
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        if (seen != ticks)
            gaps[count++] = now - before; /* it came in this turn or the one before */
        spun_ns += MIN(now - last, MILLISECOND);
        ticks = seen;
        before = last;
        last = now;
    }
    close(take_fd(&event));
    arrays->controls->on_trial = false;
    if (!count)
        return error_new("its events brought no samples");
    qsort(gaps, count, sizeof *gaps, compare_times);
    sampler->interrupt_ns = gaps[count / 2];
    for (uint32_t cpu = 0; cpu < arrays->channels.cpu_count; cpu++)
        arrays->cpus[cpu] =
            (struct cpu_state){.isolated = CPU_ISSET(cpu, &sampler->avoided_cpus) != 0};
    return NULL;
}

/* Asked first, since loading programs takes far longer. */
static bool may_have_branch_recorder(enum trigger trigger)
{
#ifdef __x86_64__
    if (trigger == TRIGGER_TAKEN_BRANCHES && !__builtin_cpu_is("amd"))
        return false;
#endif
    auto_close int event = event_open(trigger, (struct event_target){0}, SECOND, -1);
    /* With no program to attach, EBADF means that the event itself opened. */
    return event >= 0 || errno == EBADF || errno == EPERM || errno == EACCES;
}

static struct error *try_source(struct sampler *sampler, const struct attempt *attempt)
{
    sampler->attempt = attempt;
    if (attempt->source == SOURCE_HARDWARE && !may_have_branch_recorder(attempt->trigger))
        return error_cure(error_new("this machine has no branch recorder"),
                          "Leave out --source: run-ahead needs none.");
    size_t size = 0;
    const void *image = programs_image(&size);
    programs_unload(&sampler->programs);
    TRY(programs_load(&sampler->programs, image, size, attempt->program, attempt->source,
                      sampler->settings.sizes));
    return run_trial(sampler);
}

static struct error *choose_source(struct sampler *sampler)
{
    auto_error struct error *failure = NULL;
    enum source source = sampler->settings.source;
    for (size_t i = 0; i < ARRAY_SIZE(attempts); i++) {
        if (sampler->settings.forces_source && attempts[i].source != source)
            continue;
        source = attempts[i].source;
        error_free(failure);
        failure = try_source(sampler, &attempts[i]);
        if (!failure || (failure->code == EPERM && source != SOURCE_HARDWARE))
            return TAKE(failure);
    }
    return error_prefix(TAKE(failure), "source %s", source_names[source]);
}

struct error *sampler_new(const struct sampler_settings *settings, struct sampler **sampler)
{
    SCOPED(sampler_free_guard) struct sampler *made = NEW(struct sampler);
    made->settings = *settings;
    if (!settings->samples_real_time)
        made->avoided_cpus = isolated_cpus();
    TRY(choose_source(made));
    made->programs.arrays.controls->samples_real_time = settings->samples_real_time;
    made->programs.arrays.controls->wake_gap_ns = settings->wake_gap_ns ?: MILLISECOND;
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
    programs_unload(&sampler->programs);
    free(sampler);
}

const struct channels *sampler_channels(const struct sampler *sampler)
{
    return &sampler->programs.arrays.channels;
}

uint64_t sampler_interrupt_ns(const struct sampler *sampler)
{
    return sampler->interrupt_ns;
}

void sampler_set_period(struct sampler *sampler, uint64_t period_ns)
{
    volatile struct controls *controls = sampler->programs.arrays.controls;
    if (!sampler->watches_threads && period_ns != controls->timer_ns) {
        controls->timer_ns = MAX(period_ns, shortest_period_ns());
        vector_for_each (watch, &sampler->watches)
            event_set_period(watch->fd, sampler->attempt->trigger, controls->timer_ns);
    }
    controls->period_ns = MAX(period_ns, controls->timer_ns);
}

/* 0, or an errno value. */
static int add_watch(struct sampler *sampler, struct event_target target)
{
    int fd = event_open(sampler->attempt->trigger, target,
                        sampler->programs.arrays.controls->timer_ns, sampler->programs.tick_fd);
    if (fd < 0)
        return errno;
    vector_push(&sampler->watches, {fd, target.thread < 0 ? target.cpu : -1});
    sampler->watches_threads |= target.thread >= 0;
    return 0;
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

DEFINE_GUARD(DIR *, closedir)

struct error *sampler_watch_process(struct sampler *sampler, pid_t pid)
{
    auto_free char *path = string_format("/proc/%d/task", pid);
    SCOPED(closedir_guard) DIR *folder = opendir(path);
    /* All are listed first: a thread that a watched one starts is watched already. */
    SCOPED(vector_free) VECTOR(pid_t) threads = {0};
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            vector_push(&threads, (pid_t)strtol(entry->d_name, NULL, 10));
    sampler->programs.arrays.controls->only_pid = (uint32_t)pid;
    bool left_any = false;
    vector_for_each (thread, &threads) {
        bool leaves = must_leave_alone(sampler, *thread);
        left_any |= leaves;
        int code =
            leaves ? 0 : add_watch(sampler, (struct event_target){*thread, .inherits = true});
        if (code && code != ESRCH)
            return error_prefix(sampling_refusal(code, "sample it"), "process %d", pid);
    }
    if (sampler->watches.count)
        return NULL;
    return left_any ? left_alone(pid) : error_system(ESRCH, "process %d", pid);
}

struct error *sampler_watch_command(struct sampler *sampler, pid_t pid)
{
    if (must_leave_alone(sampler, pid))
        return left_alone(pid);
    int code =
        add_watch(sampler, (struct event_target){pid, .inherits = true, .waits_for_exec = true});
    return code ? sampling_refusal(code, "sample the command") : NULL;
}

struct error *sampler_watch_cpu(struct sampler *sampler, int cpu, int cgroup_fd)
{
    vector_for_each (watch, &sampler->watches) {
        if (watch->cpu == cpu) {
            close(watch->fd);
            *watch = sampler->watches.items[--sampler->watches.count];
            break;
        }
    }
    if (CPU_ISSET((size_t)cpu, &sampler->avoided_cpus))
        return NULL;
    int code = add_watch(sampler, (struct event_target){-1, .cpu = cpu, .cgroup_fd = cgroup_fd});
    return code ? error_prefix(sampling_refusal(code, "sample it"), "CPU %d", cpu) : NULL;
}
