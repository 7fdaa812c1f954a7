/* A bucket as readers and compactors use it: objects are fetched through the cache and checked, and
 * one that is of no use is named once and then passed over. */
#pragma once

#include "base/string_pool.h"
#include "fleet/cache.h"
#include "fleet/object.h"
#include "fleet/parallel.h"

enum { REQUESTS_AT_ONCE = 32 };

/* Called by one thread at a time. Either may be NULL. */
struct fleet_observer {
    void (*skipped)(void *context, const struct error *why);
    void (*progress)(void *context, const char *doing, size_t done, size_t all);
    void *context;
};

struct fleet {
    struct bucket *bucket;
    struct cache *cache; /* may be NULL */
    struct fleet_observer observer;
    pthread_mutex_t lock; /* of the observer and of `skipped` */
    struct string_pool skipped;
};

/* Takes over the bucket. */
struct fleet *fleet_new(struct bucket *bucket, struct fleet_observer observer);
void fleet_free(struct fleet *fleet);
DEFINE_GUARD(struct fleet *, fleet_free)

/* Reads the whole object, or its table. `bytes` hold what `object` points into. Errors have the
 * codes of object_read, or ESTALE if it is no longer as it was listed. */
MUST_CHECK struct error *fleet_fetch(struct fleet *fleet, const struct listed *listed, bool whole,
                                     struct buffer *bytes, struct object *object);

/* Whether the error is a fault of the object that was read. */
bool is_fault_of_object(const struct error *error);

void fleet_skip(struct fleet *fleet, const char *key, const char *why);
bool fleet_has_skipped(struct fleet *fleet, const char *key);

/* parallel_for with a thread for each request at once, which tells the observer how far it is. */
MUST_CHECK struct error *fleet_for_each(struct fleet *fleet, const char *doing, size_t count,
                                        parallel_task *task, void *context);

/* Calls `job` again, up to a limit, for as long as it fails with the code ESTALE. */
MUST_CHECK struct error *fleet_until_steady(const struct fleet *fleet,
                                            struct error *(*job)(void *context), void *context);

MUST_CHECK NEVER_NULL struct error *stale_listing(void);
