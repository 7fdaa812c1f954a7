#include "profile/summary.h"

#include "base/number.h"

enum { MILLION = 1000000 };

const uint32_t summary_cutoffs[SUMMARY_CUTOFFS] = {10000,  100000, 200000, 300000, 400000, 500000,
                                                   600000, 700000, 800000, 900000, 950000, 990000,
                                                   999000, 999900, 999990, 999999};

static int compare_falling(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)right, *(const uint64_t *)left);
}

struct summary summary_of(const struct profile *profile)
{
    struct summary summary = {.is_flow_sensitive = profile->is_flow_sensitive};
    table_for_each (const struct profile_line, line, &profile->lines)
        if (line->count)
            summary.sum = saturating_add(summary.sum, *vector_push(&summary.counts, line->count));
    table_for_each (const struct profile_node, node, &profile->nodes)
        summary.greatest_head = MAX(summary.greatest_head, node->head);
    vector_sort(&summary.counts, compare_falling);
    return summary;
}

void summary_free(struct summary *summary)
{
    vector_free(&summary->counts);
}

uint64_t summary_cutoff(struct summary *summary, uint32_t per_million)
{
    uint64_t wanted = share_of(summary->sum, per_million, MILLION);
    for (; summary->taken < summary->counts.count; summary->taken++) {
        uint64_t count = summary->counts.items[summary->taken];
        /* Equal counts are taken together. */
        if (summary->reached >= wanted && count != summary->least)
            break;
        summary->reached = saturating_add(summary->reached, summary->least = count);
    }
    return summary->least;
}

/* LLVM inlines nearly every hot call. Where the wider share makes what it calls a huge working
 * set, that only swells the code and slows the build. A flow-sensitive profile is for a build with
 * flags of its own, such as the kernel's. */
uint32_t summary_hot_share(const struct summary *summary)
{
    enum { LLVM_DEFAULT = 990000, WIDER = 999000, HUGE_WORKING_SET = 15000 };
    struct summary trial = *summary;
    summary_cutoff(&trial, WIDER);
    return summary->is_flow_sensitive || trial.taken > HUGE_WORKING_SET ? LLVM_DEFAULT : WIDER;
}

uint64_t summary_hot_count(struct summary *summary)
{
    return summary_cutoff(summary, summary_hot_share(summary));
}
