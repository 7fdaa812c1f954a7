/* One profile of a fleet's counts of one or more builds of a program, merged at source level. */
#pragma once

#include "cli/archive.h"
#include "fleet/gather.h"

enum { BLEND_MAX_BUILDS = 3 };

struct ingredient {
    struct gathered gathered;
    struct found_build found; /* without a binary, only counts can be written */
};

/* The newest build comes first. Zeroed, it is empty. */
struct blend {
    struct ingredient builds[BLEND_MAX_BUILDS];
    size_t count;
};

/* Also a scope guard. */
void blend_free(struct blend *blend);

/* Writes the output, and says what went into it. It uses the counts up. */
MUST_CHECK struct error *blend_write(struct blend *blend, const struct emit_options *options);
