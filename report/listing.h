/* One compiled function in a profile's terms: its instructions, and the locations that they count
 * for. These are source lines or, in a build with pseudo-probes, probes. */
#pragma once

#include "loader/coverage.h"
#include "loader/profile.h"
#include "symbolmap/layout.h"
#include "symbolmap/probes.h"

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
};

/* Start one with its symbolizer, its index if the build has probes, and zeroes. */
struct listing {
    struct symbolizer *symbolizer;
    const struct probe_index *probe_index;
    struct function *function;
    bool has_discriminators;
    struct layout layout;
    struct function_probes probes;
    instruction_list instructions; /* by address */
    VECTOR(struct listed_frame) frames;
    VECTOR(struct mark) marks; /* by instruction */
};

/* Reads only the layout, of a function that DWARF describes. */
void listing_begin(struct listing *listing, struct function *function);

/* Reads the rest. */
void listing_complete(struct listing *listing);

void listing_free(struct listing *listing);

/* The position of the instruction at that address, or the number of instructions. */
size_t listing_find(const struct listing *listing, uint64_t elf_address);

/* The instruction's line within the innermost function of that name, or 0 if it is in none. */
uint32_t listing_line_in(struct listing *listing, size_t instruction, const char *name);
