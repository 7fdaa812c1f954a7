/* Spends a small budget in short bursts of ticks. A lone tick finds the CPU's caches cold, and gets
 * about half as far as one that closely follows another. Each CPU has its bursts at random times of
 * its own, so that all moments are as likely to be sampled, and few CPUs tick at once.
 *
 * That holds only while bursts begin when planned. If the daemon must wait for a CPU, the scheduler
 * chooses the moment, and with it the thread that runs next. A crowded host has no bursts. */
#pragma once

#include "collect/sampler.h"
#include "daemon/loop.h"

struct burst {
    int cpu;
    bool is_on;
    uint64_t planned_ns; /* for the present or the next one to begin, on the monotonic clock */
    uint64_t began_ns, due_ns;
    uint64_t length_ns; /* of the last one, with what its ticks added */
};

/* Zeroed, it has no bursts. */
struct bursts {
    struct sampler *sampler;
    uint64_t spacing_ns, period_ns;
    double wakes, late_wakes; /* sums in which the past fades */
    bool is_crowded;
    VECTOR(struct burst) by_cpu;
    sd_event_source *timer;
};

MUST_CHECK struct error *bursts_start(struct bursts *bursts, sd_event *loop,
                                      struct sampler *sampler);

/* The time between the ticks of a burst, or 0 if ticks are better spread evenly. */
uint64_t bursts_spacing_ns(const struct bursts *bursts, double budget, uint64_t period_ns);

/* Times the bursts of the sampler's CPUs so that each tick stands for `period_ns`. With a spacing
 * of 0, there are none. Call it about once a second, and when the CPUs have changed. */
void bursts_plan(struct bursts *bursts, uint64_t spacing_ns, uint64_t period_ns);

void bursts_free(struct bursts *bursts);
