/* Counts as sorted lists of ranges, branches and contexts. Each part gets a share of the whole that
 * is in proportion to its CPU time; a part whose CPU time is unknown is added as it is. */
#pragma once

#include "base/number.h"
#include "counts/counts.h"

struct pair_list {
    struct pair_count *items; /* by address, none with a count of 0 */
    size_t count;
};

struct context_list {
    struct context_count *items; /* as counts_sorted_contexts orders them */
    size_t count;
};

struct flat_counts {
    struct pair_list ranges, branches;
    struct context_list contexts;
};

/* A view of a part's ranges, in no order. */
static inline struct pair_list ranges_of(const struct counts_part *part)
{
    return (struct pair_list){part->ranges.entries, part->ranges.count};
}

/* The bytes of code in a range: its weight in a profile, each time that it runs. */
static inline uint64_t range_bytes(struct address_pair range)
{
    enum { TYPICAL_INSTRUCTION_BYTES = 4 };
    return range.from > range.to
               ? 0
               : MIN(range.to - range.from, UINT32_MAX) + TYPICAL_INSTRUCTION_BYTES;
}

/* The bytes of code that they saw run: their weight in a profile, if left unscaled. The sum is
 * exact, so that the order of the ranges cannot show in it. */
unsigned __int128 executed_bytes(struct pair_list ranges);

/* Whether they are plain timer samples: no branches, and only ranges of one instruction. */
bool are_timer_samples(struct pair_list ranges, size_t branches);

struct flat_counts counts_flatten(const struct counts *counts);
void flat_counts_free(struct flat_counts *flat);

void flat_counts_scale(struct flat_counts *flat, double factor);

/* Adds the ranges and branches of `more`, scaled. */
void flat_counts_add(struct flat_counts *sum, const struct flat_counts *more, double factor);
