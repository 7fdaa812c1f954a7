/* Finds the best source of branches that works here, by trying each on the calling thread for a
 * moment. */
#pragma once

#include "collect/events.h"
#include "collect/programs.h"

struct working_source {
    struct programs programs;
    struct triggers triggers;
    enum program_build build;
    uint64_t interrupt_ns; /* what one interrupt took from the thread */
};

/* `working` starts zeroed; unload its programs in the end, even after a failure. `only` is the one
 * source to try, or NULL. Lack of privilege has the code EPERM. */
MUST_CHECK struct error *find_working_source(struct working_source *working,
                                             const enum source *only, struct program_sizes sizes);
