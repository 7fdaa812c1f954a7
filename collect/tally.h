/* From traces to counts, for every source alike. Traces are added up by places in files as they
 * come, and turned into ELF addresses only when the tally is drained. */
#pragma once

#include "collect/callers.h"
#include "collect/weights.h"

/* One owner's counts for one file. */
struct drained_counts {
    const struct owner *owner;
    const struct code_file *file; /* NULL for time outside files; see counts/outside.h */
    struct counts *counts;        /* the receiver may move them out, leaving them zeroed */
};

typedef void counts_receiver(void *context, const struct drained_counts *drained);

struct tally {
    enum source source;
    bool merges_owners; /* into one, which is all zeroes */
    struct table groups;
    struct callers callers;
    struct weights weights;
    size_t entries; /* in all groups: each takes about 72 bytes */
    uint64_t drops[DROP_COUNT];
};

void tally_init(struct tally *tally, enum source source, bool merges_owners);
void tally_free(struct tally *tally);

void tally_add(struct tally *tally, const struct code_files *files, const struct trace *trace);

void tally_add_outside(struct tally *tally, const struct outside_tick *tick);

/* Hands out all counts and leaves the tally empty. Marks their files as used. One owner's counts
 * for one file come in several calls if the period changed. */
void tally_drain(struct tally *tally, struct code_files *files, counts_receiver *receive,
                 void *context);
