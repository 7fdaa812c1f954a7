/* LLVM's summary of a profile, from which the compiler takes what is hot and what is cold: the
 * least count among the greatest counts that together make a given share of all. */
#pragma once

#include "base/vector.h"
#include "profile/profile.h"

/* Shares are per million. */
#define CUTOFF_COLD 999999

/* The shares for which a profile's file gives the least count needed. */
enum { SUMMARY_CUTOFFS = 16 };
extern const uint32_t summary_cutoffs[SUMMARY_CUTOFFS];

struct summary {
    VECTOR(uint64_t) counts; /* of the lines, falling, without zeroes */
    uint64_t sum, greatest_head;
    size_t taken; /* how many counts the last cutoff needed */
    uint64_t reached, least;
    bool is_flow_sensitive;
};

struct summary summary_of(const struct profile *profile);
void summary_free(struct summary *summary);

/* The least count that the share needs. Ask for shares in rising order. */
uint64_t summary_cutoff(struct summary *summary, uint32_t per_million);

/* The share of the counts that `sprofd flags` has LLVM take for hot. Ask before any cutoff. */
uint32_t summary_hot_share(const struct summary *summary);

/* The cutoff of that share. */
uint64_t summary_hot_count(struct summary *summary);
