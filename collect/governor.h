/* Holds the whole cost of sampling under a budget, by choosing the period. The cost is the
 * interrupts, the kernel programs and the collector; the budget is a share of the sampled CPU time.
 * Periods come from a short ladder, so that counts have few parts. */
#pragma once

#include "collect/statistics.h"
#include "counts/counts.h"

struct governor {
    double budget; /* 0.05 is 5% */
    uint64_t interrupt_ns;
    uint64_t period_ns;
    uint64_t ticks, cost_ns; /* at the last decision */
};

/* The shortest period of the ladder that is no shorter, or else its longest. */
uint64_t period_at_least(double period_ns);

/* Starts from what a tick of this source usually costs. */
struct governor governor_new(double budget, enum source source, uint64_t interrupt_ns);

/* Measures the cost since the last decision, if there were ticks enough, and decides again.
 * `other_ns` is all further CPU time so far that counts as cost. Returns the period. */
uint64_t governor_update(struct governor *governor, const struct statistics *statistics,
                         uint64_t other_ns);
