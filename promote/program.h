/* What a binary tells of a profile's calls: which are indirect, and whether the compiler will find
 * each target when it builds the same sources again. */
#pragma once

#include "arch/flow.h"
#include "counts/flatten.h"
#include "profile/profile.h"
#include "symbolmap/symbolizer.h"
#include "symbolmap/visibility.h"

enum site_kind {
    SITE_INDIRECT_CALL,
    SITE_INDIRECT_JUMP, /* a tail call, which the compiler promotes as it does any other */
    SITE_KINDS,
};

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_NULL_NAME,
    OBSTACLE_ABSENT,
    OBSTACLE_NEEDS_LTO,
};

struct program_binary {
    struct symbolizer *symbolizer;
    struct unit_definitions *definitions;
};

/* Start one with zeroes. */
struct program {
    VECTOR(struct program_binary) binaries;
    bool uses_lto;  /* one of its binaries does, or the caller has set it */
    bool is_kernel; /* whose full LTO reads no profile as it links, and so misses what is nested */
    bool skips_obstacles; /* they are clang's, and take long to find */
    struct table sites;
};

/* The symbolizer must outlive the program. */
void program_add_binary(struct program *program, struct symbolizer *symbolizer);

/* Notes the place of such a branch in one of the binaries. */
void program_add_site(struct program *program, uint64_t function_guid, struct location location,
                      struct flow flow);

/* Adds a binary, and those of its indirect branches that were seen to be taken. The program is to
 * be freed even after a failure. */
MUST_CHECK struct error *program_read_sampled(struct program *program,
                                              struct symbolizer *symbolizer,
                                              const struct flat_counts *flat, bool by_probes);
void program_free(struct program *program);

/* False if no indirect branch comes from that place of the function, inlined or not. */
bool program_site_kind(const struct program *program, uint64_t function_guid,
                       struct location location, enum site_kind *kind);

/* `caller` is the function that holds the call once inlining is done. A target in another binary is
 * absent. One in another unit needs LTO, whether or not the program uses that. */
enum obstacle program_obstacle(const struct program *program, const char *caller,
                               const char *target);

/* Whether the compiler would find the target's counts in an inlinee at the call. */
bool program_can_nest(const struct program *program, const char *caller, const char *target);
