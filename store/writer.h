/* Writes one segment to a descriptor, record by record. Records must come in the order of their
 * labels. */
#pragma once

#include "store/segment.h"

struct segment_writer {
    int fd;           /* the caller's, at offset 0 */
    const char *name; /* for messages */
    uint64_t size;    /* so far, with what is still in `unwritten` */
    struct buffer unwritten, index;
};

struct segment_writer segment_writer_start(int fd, const char *name);

/* Adds counts that are already a counts file. The record's place and checksum are ignored. */
MUST_CHECK struct error *segment_writer_copy(struct segment_writer *writer,
                                             const struct record *record,
                                             const struct buffer *file);

MUST_CHECK struct error *segment_writer_add(struct segment_writer *writer,
                                            const struct label *label, const struct counts *counts);

/* Completes the file. It does not sync it. */
MUST_CHECK struct error *segment_writer_finish(struct segment_writer *writer,
                                               const struct period *period);

/* Also a scope guard. */
void segment_writer_free(struct segment_writer *writer);
