/* How much a trace counts. Every tick stands for the same time, but a compiler wants to know how
 * often code ran. */
#pragma once

#include "machine/trace.h"

enum { WEIGHTS_REGIONS = 4096, PREDICTOR_BITS = 14 };

/* Zeroed, it has seen no trace. */
struct weights {
    struct region_reach {
        uint64_t region;
        double instructions; /* the moving mean over the traces that start there */
    } reach[WEIGHTS_REGIONS];
    struct prediction {
        uint16_t tag, outcome; /* hashes of a history, and of the branch that followed it */
    } predictions[1 << PREDICTOR_BITS];
    double system_calls_started, system_calls_ended; /* by recent traces in the kernel */
};

/* Only the ratios of weights have a meaning. */
uint64_t weigh_trace(struct weights *weights, const struct trace *trace);
