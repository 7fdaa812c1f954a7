#include "base/string_pool.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"

static uint32_t number_of(const struct string_pool *pool, const struct pooled_string *string)
{
    return (uint32_t)(string - (const struct pooled_string *)pool->strings.entries);
}

uint32_t string_pool_add(struct string_pool *pool, const char *text, size_t length)
{
    if (!pool->strings.key_size)
        pool->strings = TABLE_OF(struct pooled_string, hash);
    XXH128_hash_t hash = XXH3_128bits(text, length);
    struct pooled_string *string = table_insert(&pool->strings, &hash, NULL);
    if (!string->text)
        string->text = memcpy(memory_new(length + 1, 1), text, length);
    return number_of(pool, string);
}

bool string_pool_find(const struct string_pool *pool, const char *text, size_t length,
                      uint32_t *number)
{
    XXH128_hash_t hash = XXH3_128bits(text, length);
    const struct pooled_string *string = table_find(&pool->strings, &hash);
    if (string && number)
        *number = number_of(pool, string);
    return string;
}

void string_pool_free(struct string_pool *pool)
{
    table_for_each (struct pooled_string, string, &pool->strings)
        free(string->text);
    table_free(&pool->strings);
}
