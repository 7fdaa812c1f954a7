/* The making of one file of the folder out of other segments, in steps: a flush or a compaction.
 * The file appears under its name only when it is whole and on disk. */
#pragma once

#include "store/folder.h"
#include "store/merge.h"

struct job {
    const struct folder *folder;
    segment_list inputs;
    uint64_t first_flush, last_flush;
    struct period period;
    char *path;
    int fd;
    struct segment_writer writer;
    struct merge *merge;
    struct segment *whole; /* the file, once it only lacks its name */
};

/* The job takes its own references to the inputs, of which there is at least one. */
struct job *job_new(const struct folder *folder, struct segment *const *inputs, size_t count,
                    uint64_t first_flush, uint64_t last_flush);

/* Does a little, until `whole` is set. After a failure the job can only be freed. */
MUST_CHECK struct error *job_step(struct job *job, const struct moment *now);

/* Gives the whole file its name. The caller releases `made`. The folder itself is not synced. */
MUST_CHECK struct error *job_commit(struct job *job, struct segment **made);

/* Removes an unfinished file. */
void job_free(struct job *job);
DEFINE_GUARD(struct job *, job_free)
