/* Where the branches of each source line go, and how often. A profile counts blocks, not branches,
 * so a branch is known only if one of its two ways leads to a block that no other branch does. */
#pragma once

#include "profile/tree.h"
#include "report/listing.h"

struct way {
    uint32_t function; /* the number of its name in the profile */
    uint32_t line;
    uint32_t to_line; /* 0 if it leaves the function */
    uint64_t count;
};

typedef VECTOR(struct way) way_list;

/* Start one with branch_probabilities_new. */
struct branch_probabilities {
    struct tree tree;                 /* whose lines lie closer together than the profile's */
    uint32_t *number_of;              /* by position in the tree's names */
    const struct tree_node **node_of; /* by name: the one that counts for a compiled function */
    way_list ways;
};

struct branch_probabilities branch_probabilities_new(const struct profile *profile);
void branch_probabilities_free(struct branch_probabilities *probabilities);

/* `names` are the profile's, for the listing's frames. */
void branch_probabilities_add(struct branch_probabilities *probabilities, struct listing *listing,
                              const uint32_t *names);

/* Sorts the ways by function, line and destination, and adds up those that are alike. Lines
 * whose branches are not known well enough lose their ways. */
void branch_probabilities_finish(struct branch_probabilities *probabilities);
