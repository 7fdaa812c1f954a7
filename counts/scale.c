#include "counts/scale.h"

#include "base/number.h"

static uint64_t scaled(uint64_t number, double factor)
{
    double product = (double)number * factor + 0.5;
    return product >= 0x1p64 ? UINT64_MAX : MAX((uint64_t)product, number > 0);
}

void counts_weigh(struct counts *counts, double factor)
{
    struct counts weighed = {0};
    vector_for_each (part, &counts->parts) {
        part->period_ns = scaled(part->period_ns, factor);
        part->cpu_ns = scaled(part->cpu_ns, factor);
    }
    counts_add(&weighed, counts); /* which joins parts whose periods have become the same */
    counts_free(counts);
    *counts = weighed;
}

static void scale_pairs(struct table *pairs, double factor)
{
    table_for_each (struct pair_count, entry, pairs)
        entry->count = scaled(entry->count, factor);
}

void counts_scale(struct counts *counts, double factor)
{
    vector_for_each (part, &counts->parts) {
        scale_pairs(&part->ranges, factor);
        scale_pairs(&part->branches, factor);
    }
}
