#include "loader/timer_samples.h"

enum {
    ENOUGH_RANGES = 1000,  /* a function with as many needs no timer samples */
    SAMPLES_PER_RANGE = 4, /* a range tells more: it covers its block, and has no bias */
};

#define MOST_UPSCALING 256.0

struct function_counts {
    const struct function *function; /* NULL for all code that is in none */
    uint64_t ranges, samples;
};

struct comparison {
    struct functions *functions;
    struct table by_function;
};

static struct function_counts *counts_at(struct comparison *comparison, uint64_t elf_address)
{
    const struct function *function = function_at(comparison->functions, elf_address, NULL);
    return table_insert(&comparison->by_function, &function, NULL);
}

static bool needs_timer(const struct function_counts *counts)
{
    return counts->ranges < ENOUGH_RANGES && counts->ranges * SAMPLES_PER_RANGE < counts->samples;
}

/* Keeps the pairs that start in a function of that kind. Returns the share of counts that stay. */
static double keep_pairs(struct comparison *comparison, struct pair_list *pairs, bool of_timer)
{
    double all = 0, stay = 0;
    size_t kept = 0;
    vector_for_each (entry, pairs) {
        all += (double)entry->count;
        if (needs_timer(counts_at(comparison, entry->pair.from ?: entry->pair.to)) != of_timer)
            continue;
        stay += (double)entry->count;
        pairs->items[kept++] = *entry;
    }
    pairs->count = kept;
    return kept ? stay / all : 0;
}

double keep_better_source(struct functions *functions, struct flat_counts *traced,
                          struct flat_counts *timer)
{
    struct comparison comparison = {functions, TABLE_OF(struct function_counts, function)};
    vector_for_each (range, &traced->ranges) {
        struct function_counts *counts = counts_at(&comparison, range->pair.from);
        counts->ranges = saturating_add(counts->ranges, range->count);
    }
    vector_for_each (sample, &timer->ranges) {
        struct function_counts *counts = counts_at(&comparison, sample->pair.from);
        counts->samples = saturating_add(counts->samples, sample->count);
    }
    keep_pairs(&comparison, &traced->ranges, false);
    keep_pairs(&comparison, &traced->branches, false);
    double share = keep_pairs(&comparison, &timer->ranges, true);
    table_free(&comparison.by_function);
    return share;
}

void add_timer_samples(struct flat_counts *traced, const struct flat_counts *timer, double share)
{
    double traced_bytes = (double)executed_bytes(traced->ranges);
    double timer_bytes = (double)executed_bytes(timer->ranges);
    if (timer_bytes == 0)
        return;
    double factor = traced_bytes > 0 ? traced_bytes * share / (1 - share) / timer_bytes : 1;
    double upscaling = MIN(MAX(1, 1 / factor), MOST_UPSCALING);
    flat_counts_scale(traced, upscaling);
    flat_counts_add(traced, timer, factor * upscaling);
}
