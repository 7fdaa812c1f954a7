#include "store/job.h"

#include <errno.h>
#include <fcntl.h>

static struct segment_name file_name(const struct job *job, const char *ending)
{
    return segment_name(job->first_flush, job->last_flush, ending);
}

struct job *job_new(const struct folder *folder, struct segment *const *inputs, size_t count,
                    uint64_t first_flush, uint64_t last_flush)
{
    struct job *job = NEW(struct job);
    *job = (struct job){.folder = folder,
                        .first_flush = first_flush,
                        .last_flush = last_flush,
                        .period = inputs[count - 1]->period,
                        .fd = -1};
    job->period.start_wall_ns = inputs[0]->period.start_wall_ns;
    job->path = string_format("%s/%s", folder->path, file_name(job, "segment").text);
    for (size_t i = 0; i < count; i++)
        vector_push(&job->inputs, segment_hold(inputs[i]));
    return job;
}

static struct error *begin(struct job *job, const struct moment *now)
{
    job->fd = openat(job->folder->fd, file_name(job, "partial").text,
                     O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (job->fd < 0)
        return error_system(errno, "cannot write %s", job->path);
    job->writer = segment_writer_start(job->fd, job->path);
    job->merge = merge_new(&job->writer, moment_same_boot(&job->period.end, now));
    vector_for_each (input, &job->inputs)
        TRY(merge_add_input(job->merge, *input));
    return NULL;
}

static struct error *complete(struct job *job)
{
    TRY(segment_writer_finish(&job->writer, &job->period));
    if (fsync(job->fd))
        return error_system(errno, "cannot write %s", job->path);
    struct error *error = segment_open(job->fd, job->path, &job->whole);
    if (error)
        error->code = EIO; /* no input is at fault */
    return error;
}

struct error *job_step(struct job *job, const struct moment *now)
{
    if (!job->merge)
        return begin(job, now);
    bool done = false;
    TRY(merge_step(job->merge, &done));
    return done ? complete(job) : NULL;
}

struct error *job_commit(struct job *job, struct segment **made)
{
    if (renameat(job->folder->fd, file_name(job, "partial").text, job->folder->fd,
                 file_name(job, "segment").text))
        return error_system(errno, "cannot write %s", job->path);
    job->whole->first_flush = job->first_flush;
    job->whole->last_flush = job->last_flush;
    *made = TAKE(job->whole);
    return NULL;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    unlinkat(job->folder->fd, file_name(job, "partial").text, 0);
    close_guard(&job->fd);
    segment_release(job->whole);
    merge_free(job->merge);
    segment_writer_free(&job->writer);
    segment_list_free(&job->inputs);
    free(job->path);
    free(job);
}
