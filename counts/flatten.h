/* Counts as one sorted list of ranges and one of branches. Each part gets a share of the whole that
 * is in proportion to its CPU time; a part whose CPU time is unknown is added as it is. */
#pragma once

#include "counts/counts.h"

struct pair_list {
    struct pair_count *items; /* by address, none with a count of 0 */
    size_t count;
};

struct flat_counts {
    struct pair_list ranges, branches;
};

struct flat_counts counts_flatten(const struct counts *counts);
void flat_counts_free(struct flat_counts *flat);

/* Whether they are plain timer samples: no branches, and only ranges of one instruction. */
bool flat_counts_are_timer_samples(const struct flat_counts *flat);

/* Counts every sample `weight` times. */
void counts_multiply(struct counts *counts, uint64_t weight);
