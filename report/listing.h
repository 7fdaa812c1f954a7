/* One compiled function in a profile's terms: its instructions, and the locations that they count
 * for. These are source lines or, in a build with pseudo-probes, probes. */
#pragma once

#include "loader/flow/graph.h"
#include "loader/locations.h"
#include "symbolmap/statements.h"

/* The location of code that has no line, having been merged from several. */
#define NO_OFFSET UINT32_MAX

/* The function, or a call that was inlined into an earlier frame. */
struct listed_frame {
    uint32_t parent; /* PROFILE_NO_PARENT if it is no inlinee */
    const char *name;
    struct location site;
    uint64_t checksum;
};

struct mark {
    uint32_t instruction, frame;
    struct location location;
    bool counts_calls; /* if the instruction is one */
    bool is_scattered; /* its location is in other blocks too, and has the count of the hottest */
};

/* Start one with listing_new. */
struct listing {
    struct symbolizer *symbolizer;
    const struct probe_index *probe_index;
    bool is_for_gcc; /* only its profiles count statements that have no instruction */
    struct function *function;
    enum discriminator_style style;
    bool has_discriminators;
    struct layout layout;
    struct statements statements; /* of gcc's code */
    struct function_probes probes;
    struct graph graph;
    VECTOR(uint32_t) blocks; /* by instruction: the first of its block, which calls do not end */
    VECTOR(struct listed_frame) frames;
    VECTOR(struct mark) marks; /* by instruction */
};

/* Both must outlive the listing. `probe_index` is NULL unless the build has probes. */
struct listing listing_new(struct symbolizer *symbolizer, const struct probe_index *probe_index,
                           bool is_for_gcc);

/* Reads only the layout, of a function that DWARF describes. */
void listing_begin(struct listing *listing, struct function *function);

/* Reads the rest. False if the function starts with no instruction. */
bool listing_complete(struct listing *listing);

void listing_free(struct listing *listing);

#define NOT_IN_FUNCTION UINT32_MAX

/* The instruction's line within the innermost function of that name; 0 if it has none there. */
uint32_t listing_line_in(struct listing *listing, size_t instruction, const char *name);
