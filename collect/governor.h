/* The rate controller: holds the whole cost of sampling under a budget, by choosing the period.
 * It measures what a trace has cost lately, and takes the shortest period at which all that is
 * sampled could be busy within the budget. Periods come from a short ladder, so that counts have
 * few parts. */
#pragma once

#include "collect/statistics.h"
#include "counts/counts.h"

/* A burst stands for this many periods. A period must be some times the spacing of its ticks, to
 * leave time between the bursts. */
enum { BURST_PERIODS = 20, BURST_LEAST_SPACINGS = 6 };

/* Where whole CPUs are sampled, the budget is a share of their time, busy or not, and covers all
 * that the daemon does. Otherwise it is a share of the sampled threads' CPU time. */
struct host_usage {
    uint64_t cpus;       /* that are sampled now */
    uint64_t wall_ns;    /* since sampling began */
    uint64_t user_ns;    /* CPU time of the daemon's processes since then, with the collector's */
    uint64_t spacing_ns; /* between the ticks of a burst; 0 if they are spread evenly */
    bool interrupts_idle_cpus; /* the timers also fire, and cost, where they run no program */
};

/* What was spent over some time. */
struct spending {
    double capacity_ns;    /* the time that the budget is a share of */
    double ticks;          /* that came in time; in bursts, more than were due */
    double due_ticks;      /* one for each period of busy time */
    double possible_ticks; /* had all of the capacity been busy */
    double traces;         /* due ticks that were not passed over for their program */
    double program_ns;     /* in the kernel programs */
    double extra_ns;       /* in interrupts beyond one a tick that is due */
    double collector_ns;   /* grows with the rate */
    double background_ns;  /* the rest of the user time, which does not */
    double cost_ns;        /* all of it, by the cost model */
};

struct governor {
    double budget; /* 0.05 is 5%. It may be changed between updates. */
    uint64_t interrupt_ns;
    bool counts_branches; /* its period is then a number of those, which may pass sooner */
    uint64_t period_ns;
    uint64_t cost_ns;       /* since sampling began */
    double traced_share;    /* of the due ticks, as expected from now on */
    struct spending recent; /* sums in which the past fades */
    struct {
        uint64_t ticks, locked_ticks, late_ticks, passed_ticks, paused_ns, tick_ns, collector_ns,
            wall_ns, user_ns, watched_ns;
    } seen; /* the counters at the last update */
};

/* Starts from what a tick of this source usually costs. */
struct governor governor_new(double budget, enum source source, uint64_t interrupt_ns);

/* Adds what was spent since the last call, and returns the period to use from now on. `host` is
 * NULL where threads are sampled, whose timers keep their first period. */
uint64_t governor_update(struct governor *governor, const struct statistics *statistics,
                         const struct host_usage *host);

/* What sampling has cost lately, in the budget's terms. */
double governor_share(const struct governor *governor);

/* The CPU time between ticks that are not skipped. In bursts that is less than the period. */
uint64_t governor_tick_period_ns(const struct governor *governor);
