/* Which segments to compact next: minutes into hours, and hours into days once they are old. */
#pragma once

#include "store/segment.h"

enum { COMPACTION_MAX_INPUTS = 8 };

typedef VECTOR(struct segment *) segment_list;

/* Neighbours in a list. */
struct segment_run {
    size_t first, count;
};

/* `segments` are in the order of their flushes. The run holds at most `max_bytes`; its count is 0
 * if there is nothing to do. */
struct segment_run plan_compaction(const segment_list *segments, const struct moment *now,
                                   uint64_t max_bytes);

/* Releases the segments and leaves the list empty. Also a scope guard. */
void segment_list_free(segment_list *segments);
