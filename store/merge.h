/* Adds segments of one boot into one, a record at a time, so that the caller can do other work in
 * between. Counts of processes that have ended lose their process. Memory holds the inputs'
 * indexes and two sums of bounded size. */
#pragma once

#include "store/writer.h"

struct merge;

/* `same_boot` tells whether the inputs' processes can still be alive. */
struct merge *merge_new(struct segment_writer *output, bool same_boot);

MUST_CHECK struct error *merge_add_input(struct merge *merge, struct segment *input);

/* Takes one record. Sets `done` once all have gone to the writer, which the caller finishes. */
MUST_CHECK struct error *merge_step(struct merge *merge, bool *done);

/* After an error with the code EBADMSG: the input at fault. */
struct segment *merge_culprit(const struct merge *merge);

void merge_free(struct merge *merge);
