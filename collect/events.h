/* Perf events: the timers or branch counters whose interrupts run the kernel programs. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What an event counts: CPU time, or taken branches, each of which then stands for 2 ns. */
struct trigger {
    uint32_t type;
    uint64_t config;
};

/* A processor with several kinds of core has one for each. */
struct triggers {
    struct trigger items[3];
    size_t count;
};

extern const struct trigger cpu_clock;

/* A thread, or else a CPU. */
struct event_target {
    pid_t thread;      /* 0 for the caller; -1 for a CPU */
    bool inherits;     /* follows the threads and processes that it starts */
    bool only_threads; /* of those */
    bool waits_for_exec, starts_paused;
    bool counts_idle; /* a timer runs the program on an idle CPU too */
    int cpu;
    int cgroup_fd; /* for a CPU: only this cgroup's tasks, or -1 for all */
};

/* Opens an event that runs the program about every `period_ns` of CPU time. Returns its
 * descriptor, or -1 with errno set. */
int event_open(struct trigger trigger, struct event_target target, uint64_t period_ns,
               int program_fd);

/* Events that were inherited keep their old period. */
void event_set_period(int fd, struct trigger trigger, uint64_t period_ns);

/* A paused event keeps what is left of its period. */
void event_pause(int fd, bool paused);

/* How long the event has been counting, in all the threads that it follows. */
uint64_t event_running_ns(int fd);

#define KERNEL_SETTINGS "/proc/sys/kernel"

/* The number in one of the kernel's files. */
long kernel_number(const char *path, long if_unreadable);

/* The shortest period that the kernel would not throttle. */
uint64_t shortest_period_ns(void);

cpu_set_t online_cpus(void);

/* The CPUs set aside with isolcpus or nohz_full. */
cpu_set_t isolated_cpus(void);
