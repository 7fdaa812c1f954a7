/* Atomic file output: the file appears whole or not at all, and a file that was there stays as it
 * was until then. Standard output, pipes and devices are written directly. */
#pragma once

#include "base/error.h"

struct output {
    FILE *stream;
    char *name;      /* as the user gave it, for messages */
    char *target;    /* what `temporary` replaces: the name with its links followed */
    char *temporary; /* NULL when writing directly */
};

/* `path` NULL or "-" means standard output. */
MUST_CHECK struct error *output_open(struct output *output, const char *path);

/* Reports any failed write to the stream, or else puts the file in place, synced to disk. */
MUST_CHECK struct error *output_commit(struct output *output);

/* Discards what was not committed. Use it as a guard: SCOPED(output_close) ... = {0}. */
void output_close(struct output *output);

/* Whether output_open would succeed, to fail before long work. Leaves nothing behind. */
MUST_CHECK struct error *output_check(const char *path);
