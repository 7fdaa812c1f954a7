/* Adding the counts of many objects into a few sums, on several CPUs. */
#pragma once

#include "fleet/object.h"

struct sums;

/* The first sum should be the one that gets the most. */
struct sums *sums_new(const struct build_id *build, size_t count);
void sums_free(struct sums *sums);
DEFINE_GUARD(struct sums *, sums_free)

/* Any number of threads may add at once. Errors are those of object_add_counts. */
MUST_CHECK struct error *sums_add(struct sums *sums, size_t index, const struct object *object,
                                  const struct entry *entry);

/* Once all is added. The caller frees the counts. */
struct counts sums_take(struct sums *sums, size_t index);
