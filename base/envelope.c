#include "base/envelope.h"

#include <errno.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

bool envelope_recognize(const struct envelope_format *format, struct cursor start)
{
    return start.left >= sizeof format->magic &&
           !memcmp(start.next, format->magic, sizeof format->magic);
}

uint64_t envelope_size(const struct envelope_format *format, struct cursor start)
{
    if (!envelope_recognize(format, start))
        return 0;
    cursor_take(&start, ENVELOPE_HEADER_BYTES - sizeof(uint32_t));
    return (uint64_t)cursor_u32(&start) + ENVELOPE_HEADER_BYTES + ENVELOPE_CHECKSUM_BYTES;
}

struct envelope envelope_open(const struct envelope_format *format, struct cursor *bytes)
{
    const uint8_t *start = bytes->next;
    if (!envelope_recognize(format, *bytes))
        return (struct envelope){ENVELOPE_FOREIGN};
    cursor_take(bytes, sizeof format->magic);
    uint32_t version = cursor_u32(bytes);
    struct cursor frame = cursor_part(bytes, cursor_u32(bytes));
    uint64_t checksum = cursor_u64(bytes);
    if (bytes->failed)
        return (struct envelope){ENVELOPE_TRUNCATED};
    if (checksum != XXH3_64bits(start, ENVELOPE_HEADER_BYTES + frame.left))
        return (struct envelope){ENVELOPE_WRONG_CHECKSUM};
    return (struct envelope){ENVELOPE_WHOLE, version, frame};
}

struct error *envelope_append(const struct envelope_format *format, const struct buffer *content,
                              const char *name, struct buffer *bytes)
{
    SCOPED(vector_free) struct buffer frame = {0};
    TRY(zstd_pack(content, format->compression_level, name, &frame));
    size_t start = bytes->count;
    buffer_append(bytes, format->magic, sizeof format->magic);
    buffer_u32(bytes, format->version);
    buffer_u32(bytes, (uint32_t)frame.count);
    buffer_append(bytes, frame.items, frame.count);
    buffer_u64(bytes, XXH3_64bits(bytes->items + start, bytes->count - start));
    return NULL;
}

struct error *unknown_version(const char *subject, uint32_t version, uint32_t newest)
{
    struct error *error =
        error_new("%s of version %u, and this sprofd reads up to %u", subject, version, newest);
    error->code = ENOTSUP;
    return error_cure(error, "Use a newer sprofd.");
}
