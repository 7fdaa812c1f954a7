#include "counts/flatten.h"

#include "base/number.h"

typedef unsigned __int128 wide;

wide executed_bytes(struct pair_list ranges)
{
    wide bytes = 0;
    vector_for_each (range, &ranges)
        bytes += (wide)range->count * range_bytes(range->pair);
    return bytes;
}

bool are_timer_samples(struct pair_list ranges, size_t branches)
{
    vector_for_each (range, &ranges)
        if (range->pair.from != range->pair.to)
            return false;
    return !branches;
}

/* A factor of 0 leaves the count as it is. */
static uint64_t scaled(uint64_t count, double factor)
{
    return factor > 0 ? saturating_scale(count, factor) : count;
}

static void add_scaled(struct table *sum, const struct table *pairs, double factor)
{
    table_for_each (const struct pair_count, entry, pairs)
        if (entry->count)
            counts_bump(sum, entry->pair.from, entry->pair.to, scaled(entry->count, factor));
}

/* By part. The caller frees them. */
static double *factors_of(const struct counts *counts)
{
    wide all_bytes = 0, all_cpu_ns = 0;
    vector_for_each (part, &counts->parts) {
        wide bytes = part->cpu_ns ? executed_bytes(ranges_of(part)) : 0;
        all_bytes += bytes;
        all_cpu_ns += bytes ? part->cpu_ns : 0;
    }
    double *factors = memory_new(counts->parts.count + 1, sizeof *factors);
    vector_for_each (part, &counts->parts) {
        wide bytes = part->cpu_ns ? executed_bytes(ranges_of(part)) : 0;
        if (bytes && bytes != all_bytes)
            factors[part - counts->parts.items] =
                (double)part->cpu_ns / (double)all_cpu_ns * (double)all_bytes / (double)bytes;
    }
    return factors;
}

struct flat_counts counts_flatten(const struct counts *counts)
{
    auto_free double *factors = factors_of(counts);
    SCOPED(table_free) struct table ranges = TABLE_OF(struct pair_count, pair);
    SCOPED(table_free) struct table branches = ranges;
    SCOPED(table_free) struct table contexts = TABLE_OF(struct context_count, step);
    for (size_t i = 0; i < counts->parts.count; i++) {
        const struct counts_part *part = &counts->parts.items[i];
        add_scaled(&ranges, &part->ranges, factors[i]);
        add_scaled(&branches, &part->branches, factors[i]);
        table_for_each (const struct context_count, entry, &part->contexts)
            if (entry->count)
                counts_bump_context(&contexts, entry->step, scaled(entry->count, factors[i]));
    }
    return (struct flat_counts){{counts_sorted(&ranges), ranges.count},
                                {counts_sorted(&branches), branches.count},
                                {counts_sorted_contexts(&contexts), contexts.count}};
}

static void scale_list(struct pair_list *pairs, double factor)
{
    vector_for_each (entry, pairs)
        entry->count = saturating_scale(entry->count, factor);
}

void flat_counts_scale(struct flat_counts *flat, double factor)
{
    scale_list(&flat->ranges, factor);
    scale_list(&flat->branches, factor);
    vector_for_each (entry, &flat->contexts)
        entry->count = saturating_scale(entry->count, factor);
}

static void add_list(struct pair_list *sum, const struct pair_list *more, double factor)
{
    SCOPED(table_free) struct table pairs = TABLE_OF(struct pair_count, pair);
    vector_for_each (entry, sum)
        counts_bump(&pairs, entry->pair.from, entry->pair.to, entry->count);
    vector_for_each (entry, more)
        counts_bump(&pairs, entry->pair.from, entry->pair.to, scaled(entry->count, factor));
    free(sum->items);
    *sum = (struct pair_list){counts_sorted(&pairs), pairs.count};
}

void flat_counts_add(struct flat_counts *sum, const struct flat_counts *more, double factor)
{
    add_list(&sum->ranges, &more->ranges, factor);
    add_list(&sum->branches, &more->branches, factor);
}

void flat_counts_free(struct flat_counts *flat)
{
    free(flat->ranges.items);
    free(flat->branches.items);
    free(flat->contexts.items);
    *flat = (struct flat_counts){0};
}
