#include "base/compression.h"

#include <libdeflate.h>
#include <zstd.h>

struct error *zstd_pack(const struct buffer *plain, int level, const char *name,
                        struct buffer *frame)
{
    size_t room = ZSTD_compressBound(plain->count);
    frame->count = 0;
    vector_reserve(frame, room);
    size_t size = ZSTD_compress(frame->items, room, plain->items, plain->count, level);
    if (ZSTD_isError(size))
        return error_new("cannot compress %s: %s", name, ZSTD_getErrorName(size));
    frame->count = size;
    return NULL;
}

struct unpacked zstd_unpack(struct cursor frame, uint64_t limit)
{
    uint64_t stated = ZSTD_getFrameContentSize(frame.next, frame.left);
    if (stated >= ZSTD_CONTENTSIZE_ERROR)
        return (struct unpacked){.may_pass_limit = true,
                                 .damage = "the compressed frame has no size"};
    if (stated > limit)
        return (struct unpacked){.may_pass_limit = true};
    auto_free uint8_t *plain = memory_resize(NULL, stated, 1);
    size_t size = ZSTD_decompress(plain, stated, frame.next, frame.left);
    if (ZSTD_isError(size))
        return (struct unpacked){.damage = ZSTD_getErrorName(size)};
    return (struct unpacked){TAKE(plain), size};
}

bool zlib_unpack(struct cursor stream, uint8_t *plain, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool done = inflater && !stream.failed &&
                libdeflate_zlib_decompress(inflater, stream.next, stream.left, plain, size, NULL) ==
                    LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return done;
}
