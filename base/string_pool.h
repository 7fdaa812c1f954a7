/* Each distinct string, stored once and numbered from 0, so that strings can serve in table keys.
 * A zeroed pool is empty. */
#pragma once

#include "base/table.h"

struct pooled_string {
    uint64_t hash[2]; /* 128 bits stand for the string itself */
    char *text;
};

struct string_pool {
    struct table strings; /* of struct pooled_string */
};

/* The number of the first `length` bytes of `text`, which are copied if they are new. */
uint32_t string_pool_add(struct string_pool *pool, const char *text, size_t length);

/* False if the pool lacks the string. `number` may be NULL. */
bool string_pool_find(const struct string_pool *pool, const char *text, size_t length,
                      uint32_t *number);

/* Lives as long as the pool. */
static inline const char *string_pool_text(const struct string_pool *pool, size_t number)
{
    return ((const struct pooled_string *)pool->strings.entries)[number].text;
}

void string_pool_free(struct string_pool *pool);
