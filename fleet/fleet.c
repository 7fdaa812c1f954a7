#include "fleet/fleet.h"

#include <errno.h>

#include "base/number.h"

/* An upload's table fits in the first request. */
enum { FIRST_BYTES = 2048, MAX_RESTARTS = 40 };

struct fleet *fleet_new(struct bucket *bucket, struct fleet_observer observer)
{
    struct fleet *fleet = NEW(struct fleet);
    *fleet = (struct fleet){bucket, NULL, observer, PTHREAD_MUTEX_INITIALIZER};
    return fleet;
}

void fleet_free(struct fleet *fleet)
{
    cache_close(fleet->cache);
    bucket_free(fleet->bucket);
    string_pool_free(&fleet->skipped);
    free(fleet);
}

struct error *stale_listing(void)
{
    return error_system(ESTALE, "the objects have changed");
}

bool is_fault_of_object(const struct error *error)
{
    return error && (error->code == EBADMSG || error->code == ENOTSUP);
}

static struct error *load(struct fleet *fleet, const struct listed *listed, uint64_t size,
                          bool cached, struct buffer *bytes)
{
    if (cached)
        return cache_get(fleet->cache, listed, size, bytes) ? NULL : stale_listing();
    auto_error struct error *error =
        size ? fleet->bucket->get(fleet->bucket, listed, size, bytes) : NULL;
    if (error && (error->code == ENOENT || error->code == EFBIG))
        return stale_listing();
    if (is_fault_of_object(error)) /* but the fault is the store's */
        error->code = EIO;
    return TAKE(error);
}

static struct error *load_and_read(struct fleet *fleet, const struct listed *listed, bool whole,
                                   bool cached, struct buffer *bytes, struct object *object)
{
    bytes->count = 0;
    TRY(load(fleet, listed, whole ? listed->size : MIN(listed->size, FIRST_BYTES), cached, bytes));
    uint64_t needed = MIN(object_table_end(cursor_over(bytes->items, bytes->count)), listed->size);
    if (!whole && needed > bytes->count)
        TRY(load(fleet, listed, needed, cached, bytes));
    return object_read(cursor_over(bytes->items, bytes->count), whole, listed->key, object);
}

struct error *fleet_fetch(struct fleet *fleet, const struct listed *listed, bool whole,
                          struct buffer *bytes, struct object *object)
{
    if (listed->size > OBJECT_MAX_BYTES) {
        struct error *error = error_new("it is larger than %d MiB", OBJECT_MAX_BYTES >> 20);
        error->code = EBADMSG;
        return error;
    }
    auto_error struct error *miss = load_and_read(fleet, listed, whole, true, bytes, object);
    if (!miss)
        return NULL;
    TRY(load_and_read(fleet, listed, whole, false, bytes, object));
    cache_put(fleet->cache, listed, bytes);
    return NULL;
}

void fleet_skip(struct fleet *fleet, const char *key, const char *why)
{
    auto_error struct error *error = error_new("%s/%s: %s", fleet->bucket->url, key, why);
    pthread_mutex_lock(&fleet->lock);
    size_t before = fleet->skipped.strings.count;
    if (string_pool_add(&fleet->skipped, key, strlen(key)) == before && fleet->observer.skipped)
        fleet->observer.skipped(fleet->observer.context, error);
    pthread_mutex_unlock(&fleet->lock);
}

bool fleet_has_skipped(struct fleet *fleet, const char *key)
{
    pthread_mutex_lock(&fleet->lock);
    bool found = string_pool_find(&fleet->skipped, key, strlen(key), NULL);
    pthread_mutex_unlock(&fleet->lock);
    return found;
}

struct watched {
    struct fleet *fleet;
    const char *doing;
    size_t done, count;
    parallel_task *task;
    void *context;
};

static void tell_progress(const struct watched *watched)
{
    const struct fleet_observer *observer = &watched->fleet->observer;
    if (observer->progress)
        observer->progress(observer->context, watched->doing, watched->done, watched->count);
}

static struct error *run_watched(void *context, size_t index)
{
    struct watched *watched = context;
    TRY(watched->task(watched->context, index));
    pthread_mutex_lock(&watched->fleet->lock);
    watched->done++;
    tell_progress(watched);
    pthread_mutex_unlock(&watched->fleet->lock);
    return NULL;
}

struct error *fleet_for_each(struct fleet *fleet, const char *doing, size_t count,
                             parallel_task *task, void *context)
{
    struct watched watched = {fleet, doing, 0, count, task, context};
    struct error *error = parallel_for(count, REQUESTS_AT_ONCE, run_watched, &watched);
    watched.done = count;
    tell_progress(&watched);
    return error;
}

struct error *fleet_until_steady(const struct fleet *fleet, struct error *(*job)(void *context),
                                 void *context)
{
    for (int round = 0; round < MAX_RESTARTS; round++) {
        auto_error struct error *error = job(context);
        if (!error || error->code != ESTALE)
            return TAKE(error);
    }
    return error_cure(error_new("%s keeps changing while it is read", fleet->bucket->url),
                      "Try again when compaction has ended.");
}
