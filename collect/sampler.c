#include "collect/sampler.h"

#include <errno.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/number.h"
#include "collect/trial.h"

struct watch {
    int fd;
    int cpu; /* -1 for a thread */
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

void sampler_set_period(struct sampler *sampler, uint64_t period_ns)
{
    volatile struct controls *controls = sampler->source.programs.arrays.controls;
    if (!sampler->watches_threads && period_ns != controls->timer_ns) {
        controls->timer_ns = MAX(period_ns, shortest_period_ns());
        vector_for_each (watch, &sampler->watches)
            event_set_period(watch->fd, sampler->source.trigger, controls->timer_ns);
    }
    controls->period_ns = MAX(period_ns, controls->timer_ns);
}

/* 0, or an errno value. */
static int add_watch(struct sampler *sampler, struct event_target target)
{
    int fd = event_open(sampler->source.trigger, target,
                        sampler->source.programs.arrays.controls->timer_ns,
                        sampler->source.programs.tick_fd);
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

struct error *sampler_watch_process(struct sampler *sampler, pid_t pid)
{
    auto_free char *path = string_format("/proc/%d/task", pid);
    SCOPED(closedir_guard) DIR *folder = opendir(path);
    /* All are listed first: a thread that a watched one starts is watched already. */
    SCOPED(vector_free) VECTOR(pid_t) threads = {0};
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            vector_push(&threads, (pid_t)strtol(entry->d_name, NULL, 10));
    sampler->source.programs.arrays.controls->only_pid = (uint32_t)pid;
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
