/* Where a fleet's counts are, as users write it: s3://BUCKET/PREFIX, or a folder. No message
 * repeats a URL that may hold a password. */
#pragma once

#include "base/error.h"

struct place {
    char *bucket; /* NULL for a folder */
    char *path;   /* the folder or the prefix, which may be empty; no slash ends it */
};

MUST_CHECK struct error *place_parse(const char *url, struct place *place);

/* Also a scope guard. */
void place_free(struct place *place);

MUST_CHECK struct error *endpoint_check(const char *url);
MUST_CHECK struct error *region_check(const char *name);

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
