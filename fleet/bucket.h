/* A store of named, immutable objects: an S3 bucket or a folder. Keys are relative to its URL.
 * Any number of threads may use one at once. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "fleet/place.h"

struct listed {
    char *key;
    uint64_t size;
    uint64_t tag; /* changes with the content; 0 where that is not known */
};

/* By key. */
typedef VECTOR(struct listed) key_list;

struct list_query {
    const char *prefix; /* ends with a slash */
    const char *after;  /* a key, or NULL; those up to it may be left out */
    bool folders;       /* list the next level's folders, each with its slash, and no objects */
};

struct bucket {
    /* An object that is there all the while is listed. So is one that was created before another
     * was removed, if it sorts after that one and that one is not listed. */
    struct error *(*list)(struct bucket *, const struct list_query *, key_list *found);
    /* Replaces `bytes` with the first `size`, or fewer. The code is ENOENT if there is no object.
     */
    struct error *(*get)(struct bucket *, const struct listed *, uint64_t size,
                         struct buffer *bytes);
    /* The object appears whole. If it must be new and is not, the code is EEXIST. */
    struct error *(*put)(struct bucket *, const char *key, struct cursor bytes, bool must_be_new);
    /* A missing object is no failure. */
    struct error *(*remove)(struct bucket *, const char *key);
    void (*free)(struct bucket *);
    char *url;     /* for messages */
    char *address; /* tells it from every other bucket */
    bool is_remote;
};

/* Each may be NULL. */
struct s3_options {
    const char *endpoint, *region;
};

/* Makes no request. A folder must exist, unless it is `for_upload`. */
MUST_CHECK struct error *bucket_open(const char *url, const struct s3_options *options,
                                     bool for_upload, struct bucket **bucket);
void bucket_free(struct bucket *bucket);
DEFINE_GUARD(struct bucket *, bucket_free)

/* Calls `list`, and leaves each key once, in order. */
MUST_CHECK struct error *bucket_list(struct bucket *bucket, const struct list_query *query,
                                     key_list *found);

/* Also a scope guard. */
void key_list_free(key_list *found);
