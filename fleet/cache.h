/* Downloads kept on disk, each the whole or the start of an object. It only ever saves time: what
 * cannot be written is not kept, and readers check what they get. Threads and processes can share
 * one. Every function takes NULL for no cache. */
#pragma once

#include "fleet/bucket.h"

#define CACHE_BYTES (UINT64_C(2) << 30)

struct cache;

/* `folder` NULL means the user's, and then a failure only leaves `cache` NULL. */
MUST_CHECK struct error *cache_open(const char *folder, const struct bucket *bucket,
                                    uint64_t max_bytes, struct cache **cache);

/* Removes the files that were used longest ago, if it has grown too large. */
void cache_close(struct cache *cache);

/* Replaces `bytes` with the object's first `size`, if it has as many. */
bool cache_get(struct cache *cache, const struct listed *object, uint64_t size,
               struct buffer *bytes);

void cache_put(struct cache *cache, const struct listed *object, const struct buffer *bytes);
