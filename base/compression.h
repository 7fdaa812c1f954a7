/* Compressing and decompressing bytes that are in memory as a whole. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

/* Replaces `frame` with one zstd frame, which states its size. `name` is for the message. */
MUST_CHECK struct error *zstd_pack(const struct buffer *plain, int level, const char *name,
                                   struct buffer *frame);

/* It has either bytes, which the caller frees, or one or both of the reasons. */
struct unpacked {
    uint8_t *bytes;
    size_t size;
    bool may_pass_limit; /* the frame states a larger size, or none */
    const char *damage;
};

struct unpacked zstd_unpack(struct cursor frame, uint64_t limit);

/* False unless the zlib stream gives exactly `size` bytes. */
bool zlib_unpack(struct cursor stream, uint8_t *plain, size_t size);
