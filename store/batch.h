/* Fresh counts by label, gathered in memory until they become a segment. */
#pragma once

#include "store/segment.h"

struct batch {
    struct table entries;
};

struct batch batch_empty(void);

/* Takes over `counts`, and leaves them empty. */
void batch_add(struct batch *batch, const struct label *label, struct counts *counts);

/* Writes a segment to a new file in memory, which the caller closes. */
MUST_CHECK struct error *batch_write(const struct batch *batch, const struct period *period,
                                     int *fd);

/* Leaves the batch empty and usable. Also a scope guard. */
void batch_free(struct batch *batch);
