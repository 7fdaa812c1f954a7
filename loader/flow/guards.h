/* Where the compiler has promoted a call, a guard compares the pointer with the target's address,
 * and branches. This reads that address back from the code. */
#pragma once

#include "loader/flow/graph.h"

struct guard {
    uint64_t target; /* 0 if the block ends with no guard */
    uint64_t hits;   /* how often the pointer was equal */
};

/* Start one with its graph and zeroes. It serves for any function that the graph holds. */
struct guard_reader {
    const struct graph *graph;
    bool has_read_got;
    struct table got;
};

void guard_reader_free(struct guard_reader *reader);

/* The block must end with a conditional branch. Whether a function starts at the target is for the
 * caller to check. */
struct guard guard_of(struct guard_reader *reader, uint32_t block);
