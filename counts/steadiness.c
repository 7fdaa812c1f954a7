#include "counts/steadiness.h"

#include "base/number.h"
#include "counts/mixture.h"

/* Builds stop getting faster above this share. It falls about as the time sampled rises. */
#define MOST_UNSTEADY_SHARE 0.02

/* Timer samples within a basic block give one count. This is about the size of a block. */
enum { BLOCK_BYTES = 32 };

double unsteady_part(uint64_t count)
{
    return count < 64 ? 2 * (double)count / (double)(UINT64_C(1) << count) : 0;
}

/* Branches are taken where there are any, since a trace's first and last range seldom recur. */
static double unsteady_share(const struct counts *counts, uint64_t weight)
{
    SCOPED(table_free) struct table sum = TABLE_OF(struct pair_count, pair);
    vector_for_each (part, &counts->parts) {
        table_for_each (const struct pair_count, branch, &part->branches)
            counts_bump(&sum, branch->pair.from, branch->pair.to, branch->count);
        if (!part->branches.count)
            table_for_each (const struct pair_count, range, &part->ranges)
                counts_bump(&sum, range->pair.from / BLOCK_BYTES, 0, range->count);
    }
    double all = 0, unsteady = 0;
    table_for_each (const struct pair_count, entry, &sum) {
        uint64_t count = MAX(entry->count / weight, 1);
        all += (double)count;
        unsteady += unsteady_part(count);
    }
    return unsteady / MAX(all, 1);
}

struct steadiness steadiness_of(const struct counts *counts, uint64_t weight)
{
    struct steadiness steadiness = {0};
    vector_for_each (part, &counts->parts) {
        steadiness.traces += part_traces(part) / (double)weight;
        steadiness.samples += part_samples(part) / (double)weight;
    }
    if (steadiness.samples < (double)STEADY_SAMPLES)
        steadiness.unsteady = steadiness.samples * unsteady_share(counts, weight);
    return steadiness;
}

void steadiness_add(struct steadiness *sum, struct steadiness more)
{
    sum->traces += more.traces;
    sum->samples += more.samples;
    sum->unsteady += more.unsteady;
}

unsigned sufficiency_of(struct steadiness steadiness)
{
    double share = MIN(1, steadiness.traces / (double)LEAST_TRACES);
    if (steadiness.unsteady > 0)
        share = MIN(share, MOST_UNSTEADY_SHARE * steadiness.samples / steadiness.unsteady);
    return MAX(1U, (unsigned)(share * (double)SUFFICIENT));
}
