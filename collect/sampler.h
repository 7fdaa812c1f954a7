/* The privileged half of sampling: loads the kernel programs for the best source that works, and
 * attaches them to threads or CPUs. It reads nothing that a sampled process controls. */
#pragma once

#include <sched.h>
#include <sys/types.h>

#include "base/proc.h"
#include "collect/programs.h"

/* Zeroes ask for the defaults. */
struct sampler_settings {
    bool forces_source;
    enum source source;
    bool samples_real_time; /* real-time tasks and isolated CPUs too */
    bool kernel_only;       /* with `sizes.with_kernel`: and no user code */
    struct program_sizes sizes;
    uint64_t wake_gap_ns; /* how long a missing translation may wait; 1 ms */
};

struct sampler;

/* Tries each source on the calling thread for a moment. Lack of privilege has the code EPERM. */
MUST_CHECK struct error *sampler_new(const struct sampler_settings *settings,
                                     struct sampler **sampler);
void sampler_free(struct sampler *sampler);
DEFINE_GUARD(struct sampler *, sampler_free)

const struct channels *sampler_channels(const struct sampler *sampler);

/* What one interrupt took from the calling thread, when the source was tried. */
uint64_t sampler_interrupt_ns(const struct sampler *sampler);

/* How run-ahead reads the memory of a process with threads. With none, that gets timer samples. */
enum thread_guard { GUARD_NONE, GUARD_LOCK, GUARD_PAGE_TABLES };

enum thread_guard sampler_thread_guard(const struct sampler *sampler);

enum kernel_reach sampler_kernel_reach(const struct sampler *sampler);

#define KERNEL_TIMER_SAMPLES "the kernel gives only timer samples, which have no call targets"

/* Why ticks in the kernel give only timer samples, or NULL. */
const char *kernel_reach_obstacle(enum kernel_reach reach);

/* For how long the watches have been counting, in all. */
uint64_t sampler_watched_ns(const struct sampler *sampler);

/* Sets the CPU time between traces; call it before watching anything. Where threads are watched,
 * their timers keep the first period, and a longer one is reached by skipping ticks. */
void sampler_set_period(struct sampler *sampler, uint64_t period_ns);

/* The same for CPUs whose timers run only in bursts, with `spacing_ns` between their ticks. The
 * caller must time the bursts to match the period. sampler_set_period ends this. */
void sampler_set_bursts(struct sampler *sampler, uint64_t spacing_ns, uint64_t period_ns);

/* Ticks count until `end_ns` on the monotonic clock, however late the burst is ended. Each puts
 * that off by the time that it takes. */
void sampler_begin_burst(struct sampler *sampler, int cpu, uint64_t end_ns);
uint64_t sampler_burst_end_ns(const struct sampler *sampler, int cpu);
void sampler_end_burst(struct sampler *sampler, int cpu);

/* All threads of the processes, present and future. With `follows_forks`, also the processes that
 * they start from now on. The first `named` must be watched; the others are passed over if they
 * cannot be. */
MUST_CHECK struct error *sampler_watch_processes(struct sampler *sampler, const pid_list *pids,
                                                 size_t named, bool follows_forks);

/* A single-threaded process from its next exec on, with all that it starts. */
MUST_CHECK struct error *sampler_watch_command(struct sampler *sampler, pid_t pid);

/* Whatever runs on the CPU: only the cgroup's tasks, unless `cgroup_fd` is -1. Replaces any earlier
 * watch on it. An isolated CPU is passed over; an offline one gives the code ENODEV. */
MUST_CHECK struct error *sampler_watch_cpu(struct sampler *sampler, int cpu, int cgroup_fd);

cpu_set_t sampler_watched_cpus(const struct sampler *sampler);

/* Ends the watch on the CPU, if there is one. */
void sampler_leave_cpu(struct sampler *sampler, int cpu);

/* Watches every CPU that is online now, as sampler_watch_cpu does. */
MUST_CHECK struct error *sampler_watch_cgroup(struct sampler *sampler, int cgroup_fd);

/* Ends all watches. Traces already in the ring stay there. */
void sampler_stop(struct sampler *sampler);
