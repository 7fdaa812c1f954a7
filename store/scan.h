/* Reads the records that match a filter, oldest first, from the segments that there were when the
 * scan began. Flushes, compaction and expiry may go on meanwhile without changing what it sees. */
#pragma once

#include "store/store.h"

/* A zeroed filter matches everything. */
struct filter {
    struct build_id build_id;
    struct process_id process; /* of this boot */
    struct {
        struct process_id items[MAX_DESCENDANTS];
        size_t count;
    } descendants;      /* of that process, which match as it does */
    bool with_children; /* the children of any of these match too */
    char service[SERVICE_NAME_SIZE];
    uint64_t max_age_ns; /* of a segment's end */
    bool one_user;       /* only what `uid` may see: their own, and nothing secret */
    uint32_t uid;
};

struct scan {
    struct filter filter;
    const struct reserved *reserved; /* NULL if nothing is left out for that */
    segment_list segments;
    size_t next_segment;
    struct segment_reader reader;
    struct extent unchecked; /* of the current record's counts file */
    struct checksum checksum;
};

enum scan_result {
    SCAN_FOUND,  /* the record is scan->reader.record */
    SCAN_PAUSED, /* nothing yet: call again, after other work if there is any */
    SCAN_ENDED,
};

struct scan scan_start(const struct store *store, const struct filter *filter,
                       const struct moment *now);

/* Extends the scan by a segment, of which it takes a reference. */
void scan_append(struct scan *scan, struct segment *segment);

/* Finds the next record, and checks its counts file if that is to be read. A call does little work.
 * A damaged segment is set aside, and the scan goes on with the next. */
MUST_CHECK struct error *scan_next(struct scan *scan, struct store *store, bool checks_counts,
                                   enum scan_result *result);

/* The counts file of the record that was found. It can be read until the next call. */
static inline struct extent scan_file(const struct scan *scan)
{
    return segment_file(scan->reader.segment, &scan->reader.record);
}

/* Also a scope guard, for a zeroed scan too. */
void scan_free(struct scan *scan);
