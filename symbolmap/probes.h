/* The pseudo-probes that clang's -fpseudo-probe-for-profiling leaves in a binary: each tells at
 * which address a block or a call of a function's unoptimized control-flow graph ended up.
 * Opening checks and indexes them; a function's own are decoded when they are asked for. */
#pragma once

#include "symbolmap/symbolizer.h"

enum { PROBE_OF_ENTRY = 1 }; /* the index of a function's first block */

#define PROBE_NO_PARENT UINT32_MAX

/* A function, or one call that was inlined into an earlier frame. */
struct probe_frame {
    uint32_t parent;
    uint32_t site;     /* the index of the parent's probe for the call; 0 if it had none */
    const char *name;  /* NULL if the binary does not tell it */
    uint64_t checksum; /* of the function's control-flow graph */
};

struct probe {
    uint64_t elf_address;
    uint32_t frame, index, discriminator;
    bool is_call;
};

/* A zeroed one is empty. */
struct function_probes {
    VECTOR(struct probe_frame) frames;
    VECTOR(struct probe) probes; /* by address */
};

struct probe_index {
    struct string_pool names;
    struct table descriptors;
    VECTOR(struct probe_record) records; /* by address */
};

bool has_probes(const struct symbolizer *symbolizer);

/* The binary must have probes, and its symbolizer must outlive the index. */
MUST_CHECK struct error *probe_index_open(const struct symbolizer *symbolizer,
                                          struct probe_index **index);
void probe_index_free(struct probe_index *index);
DEFINE_GUARD(struct probe_index *, probe_index_free)

/* The name and checksum of a function that was compiled with probes, even if no code is left of
 * it. False if there is none of that GUID. */
bool probe_index_describe(const struct probe_index *index, uint64_t guid, const char **name,
                          uint64_t *checksum);

/* Replaces `found` by the function's probes. Their names live as long as the index. */
void function_probes_read(struct function_probes *found, const struct probe_index *index,
                          const struct function *function);
void function_probes_free(struct function_probes *found);
