/* What a build says of each function that a profile names, over all of its copies, inlined or not:
 * where it is declared, which locations have code, and what they call. */
#pragma once

#include "report/listing.h"
#include "report/report_input.h"

enum spot_kind {
    SPOT_CODE,
    SPOT_INLINED_CALL,
    SPOT_DIRECT_CALL,
    SPOT_INDIRECT_CALL,
    SPOT_OTHER_BRANCH, /* an indirect jump, or a call that no profile can name: may go anywhere */
};

struct spot {
    struct location location;
    enum spot_kind kind;
    uint32_t callee;         /* the number of its name in the profile, or NO_NAME */
    const char *callee_name; /* NULL unless the call is inlined or direct */
    bool is_sure;            /* the call is made as often as its location runs, as do other lines */
};

struct built_function {
    const char *name; /* NULL if the build lacks it */
    uint32_t binary;  /* the position of the one that `file` is of */
    struct source_file file;
    uint32_t declared_line;
    uint64_t checksum; /* the profile's, if any of its copies has that */
    bool stands_alone; /* not all of its copies are inlined */
    bool has_discriminators;
    bool is_dropped; /* its compiler applies no profile to it */
    bool is_flow_sensitive;
    VECTOR(struct spot) spots; /* by location; none without debug info */
};

struct build_index {
    VECTOR(struct built_function) functions;    /* by the number of their name in the profile */
    VECTOR(struct probe_index *) probe_indexes; /* which hold names */
};

struct build_index_options {
    /* By name: the only functions of which the index must be complete. NULL means all. */
    const bool *is_wanted;
    /* May be NULL. Sees each compiled function that is read, with the names of its frames. */
    void (*observe)(void *context, struct listing *listing, const uint32_t *names);
    void *context;
};

/* Also restores the profile's names, if they are hashes. The input must have a build, and outlive
 * the index, which is to be freed even after a failure. */
MUST_CHECK struct error *build_index_read(struct build_index *build_index,
                                          struct report_input *input,
                                          struct build_index_options options);
void build_index_free(struct build_index *build_index);

/* False for the offset of code without a line, and of a line above the declaration. */
static inline bool is_in_body(const struct built_function *function, uint32_t offset)
{
    uint32_t of_line_zero = -function->declared_line & PROFILE_MAX_OFFSET;
    return offset <= PROFILE_MAX_OFFSET / 2 && (!offset || offset != of_line_zero);
}
