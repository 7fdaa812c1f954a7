#include "store/store.h"

#include <errno.h>

#include "base/number.h"

/* No compaction makes a file of more than this share of the disk budget, so that expiry by size
 * never takes much at once. */
enum { LARGEST_FILE_DIVISOR = 8, MAX_UNFLUSHED_SEGMENTS = 256 };

/* Zero if upload never ran, or if they cannot be read. */
static struct marks store_marks(const struct store *store)
{
    struct marks marks = {0};
    error_free(marks_read(&store->folder, &marks));
    return marks;
}

struct error *store_open(int fd, const char *path, const struct store_limits *limits,
                         damage_reporter *report, void *context, struct store **store)
{
    SCOPED(store_free_guard) struct store *opened = NEW(struct store);
    *opened = (struct store){.folder = {fd, path, report, context}, .limits = *limits};
    TRY(folder_load(&opened->folder));
    error_free(marks_prepare(&opened->folder)); /* a full disk must not keep the daemon down */
    opened->folder.last_flush = MAX(opened->folder.last_flush, store_marks(opened).claimed);
    *store = TAKE(opened);
    return NULL;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    job_free(store->flush);
    job_free(store->compaction);
    segment_list_free(&store->unflushed);
    folder_free(&store->folder);
    free(store);
}

uint64_t store_unflushed_bytes(const struct store *store)
{
    uint64_t bytes = 0;
    vector_for_each (segment, &store->unflushed)
        bytes += (*segment)->size;
    return bytes;
}

uint64_t store_unsent_ns(const struct store *store, const struct moment *now)
{
    uint64_t sent = store_marks(store).sent;
    vector_for_each (segment, &store->folder.segments)
        if ((*segment)->last_flush > sent)
            return moment_age(&(*segment)->period.end, now);
    return 0;
}

struct error *store_add(struct store *store, int fd)
{
    struct segment *segment = NULL;
    TRY(segment_open(fd, "a batch of fresh counts", &segment));
    if (store->unflushed.count &&
        (store->unflushed.count >= MAX_UNFLUSHED_SEGMENTS ||
         store_unflushed_bytes(store) + segment->size > store->limits.memory_bytes)) {
        store->counters.dropped_batches++;
        segment_release(segment);
    } else {
        vector_push(&store->unflushed, segment);
    }
    return NULL;
}

bool store_wants_flush(const struct store *store)
{
    return store->unflushed.count >= COMPACTION_MAX_INPUTS ||
           store_unflushed_bytes(store) > store->limits.memory_bytes / 4;
}

/* The store's own clock, which goes on from the newest file. */
static uint64_t uptime_at(const struct store *store, const struct moment *moment)
{
    const segment_list *segments = &store->folder.segments;
    if (!segments->count)
        return 0;
    const struct period *newest = &segments->items[segments->count - 1]->period;
    return saturating_add(newest->end_uptime_ns, moment_uptime_since(&newest->end, moment));
}

static void expire(struct store *store, const struct moment *now)
{
    struct folder *folder = &store->folder;
    uint64_t uptime = uptime_at(store, now);
    while (folder_bytes(folder) > store->limits.disk_bytes && folder_remove_damaged(folder))
        store->counters.expired_files++;
    while (folder->segments.count) {
        struct segment *oldest = folder->segments.items[0];
        if (folder_bytes(folder) <= store->limits.disk_bytes &&
            saturating_add(oldest->period.end_uptime_ns, store->limits.retention_ns) >= uptime)
            break;
        if (store->compaction && store->compaction->first_flush == oldest->first_flush)
            job_free(TAKE(store->compaction));
        folder_remove(folder, oldest);
        store->counters.expired_files++;
    }
}

static void begin_compaction(struct store *store, const struct moment *now)
{
    if (store->compaction)
        return;
    const segment_list *segments = &store->folder.segments;
    struct marks marks = store_marks(store);
    vector_for_each (segment, segments)
        (*segment)->ends_at_mark =
            segment + 1 < segments->items + segments->count &&
            marks_divide(&marks, (*segment)->last_flush, segment[1]->last_flush);
    struct segment_run run =
        plan_compaction(segments, now, store->limits.disk_bytes / LARGEST_FILE_DIVISOR);
    if (!run.count)
        return;
    struct segment *const *inputs = segments->items + run.first;
    store->compaction = job_new(&store->folder, inputs, run.count, inputs[0]->first_flush,
                                inputs[run.count - 1]->last_flush);
}

void store_begin_flush(struct store *store, const struct moment *now)
{
    expire(store, now);
    if (store->flush)
        return;
    if (!store->unflushed.count) {
        begin_compaction(store, now);
        return;
    }
    uint64_t number = store->folder.last_flush + 1;
    store->flush =
        job_new(&store->folder, store->unflushed.items, store->unflushed.count, number, number);
    store->flush->period.end_uptime_ns = uptime_at(store, &store->flush->period.end);
}

bool store_busy(const struct store *store)
{
    return store->flush || store->compaction;
}

static int compare_segments(const void *left, const void *right)
{
    const struct segment *const *a = left, *const *b = right;
    return ORDER((*a)->first_flush, (*b)->first_flush);
}

/* Puts a job's file in the place of its inputs. Their files go only once the new name is on disk;
 * if they stay, the next start sees that they are covered. */
static struct error *install(struct store *store, struct job *job)
{
    struct folder *folder = &store->folder;
    struct segment *made = NULL;
    TRY(job_commit(job, &made));
    int code = fsync(folder->fd) ? errno : 0;
    vector_for_each (input, &job->inputs) {
        if (!(*input)->first_flush)
            segment_list_drop(&store->unflushed, *input);
        else if (code)
            segment_list_drop(&folder->segments, *input);
        else
            folder_remove(folder, *input);
    }
    vector_push(&folder->segments, made);
    vector_sort(&folder->segments, compare_segments);
    folder->last_flush = MAX(folder->last_flush, made->last_flush);
    return code ? error_system(code, "cannot sync %s", folder->path) : NULL;
}

/* An upload may have set a mark since the compaction was planned, or be about to. */
static bool may_install(const struct store *store, const struct job *compaction, int *lock)
{
    auto_error struct error *error = marks_lock(&store->folder, false, lock);
    struct marks marks = store_marks(store);
    return (!error || error->code != EWOULDBLOCK) &&
           !marks_divide(&marks, compaction->first_flush, compaction->last_flush);
}

struct error *store_step(struct store *store, const struct moment *now)
{
    bool flushing = store->flush;
    struct job **slot = flushing ? &store->flush : &store->compaction;
    if (!*slot)
        return NULL;
    auto_error struct error *error = job_step(*slot, now);
    if (!error && !(*slot)->whole)
        return NULL;

    SCOPED(job_free_guard) struct job *job = TAKE(*slot);
    if (error && error->code == EBADMSG && job->merge) {
        store_set_aside(store, merge_culprit(job->merge), error);
        return NULL;
    }
    auto_close int lock = -1;
    if (!error && !flushing && !may_install(store, job, &lock))
        return NULL;
    if (error || (error = install(store, job))) {
        store->counters.failed_writes++;
        return TAKE(error);
    }
    ++*(flushing ? &store->counters.flushes : &store->counters.compactions);
    expire(store, now);
    begin_compaction(store, now);
    return NULL;
}

struct error *store_flush(struct store *store, const struct moment *now)
{
    while (store->unflushed.count) {
        store_begin_flush(store, now);
        while (store->flush)
            TRY(store_step(store, now));
    }
    return NULL;
}

void store_set_aside(struct store *store, struct segment *segment, const struct error *cause)
{
    if (segment->first_flush) {
        job_free(TAKE(store->compaction));
        folder_set_aside(&store->folder, segment, cause);
    } else if (segment_list_drop(&store->unflushed, segment)) {
        job_free(TAKE(store->flush));
        store->folder.report(store->folder.report_context, cause);
    }
}
