/* The one writer of binary output, little endian: the counterpart of the cursor.
 * A zeroed buffer is empty; free it with vector_free. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct buffer {
    uint8_t *items;
    size_t count, capacity;
};

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    vector_reserve(buffer, size);
    if (size)
        memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

static inline void buffer_u32(struct buffer *buffer, uint32_t value)
{
    buffer_append(buffer, &value, sizeof value);
}

static inline void buffer_u64(struct buffer *buffer, uint64_t value)
{
    buffer_append(buffer, &value, sizeof value);
}

static inline void buffer_uleb128(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        vector_push(buffer, (uint8_t)(value | 0x80));
    vector_push(buffer, (uint8_t)value);
}

/* With its NUL byte. */
static inline void buffer_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text) + 1);
}

/* The size as ULEB128, then the bytes. */
static inline void buffer_sized(struct buffer *buffer, const void *bytes, size_t size)
{
    buffer_uleb128(buffer, size);
    buffer_append(buffer, bytes, size);
}
