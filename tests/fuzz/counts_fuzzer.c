/* The content of a counts file, in an envelope with the right checksum, and on to a profile. */
#include "tests/fuzz/fuzzer.h"

#include <zstd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "counts/file.h"
#include "loader/symbolize.h"

static struct buffer enveloped(const uint8_t *content, size_t size)
{
    auto_free uint8_t *frame = memory_new(ZSTD_compressBound(size), 1);
    size_t frame_size = ZSTD_compress(frame, ZSTD_compressBound(size), content, size, 1);
    struct buffer file = {0};
    buffer_append(&file, "\x89sprofd\n", 8);
    buffer_u32(&file, COUNTS_FILE_VERSION);
    buffer_u32(&file, (uint32_t)frame_size);
    buffer_append(&file, frame, frame_size);
    buffer_u64(&file, XXH3_64bits(file.items, file.count));
    return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct elf_file *binary;
    static struct symbolizer *symbolizer;
    if (!binary && (elf_file_open(getenv("FUZZED_BINARY"), &binary) ||
                    symbolizer_open(binary, (struct symbolizer_options){0}, &symbolizer)))
        abort();
    SCOPED(vector_free) struct buffer file = enveloped(bytes, size);
    SCOPED(counts_free) struct counts counts = {0};
    if (!succeeded(counts_decode(file.items, file.count, &counts)))
        return 0;
    SCOPED(flat_counts_free) struct flat_counts flat = counts_flatten(&counts);
    SCOPED(profile_free) struct profile profile = profile_new();
    struct symbolize_notes notes;
    if (symbolize(symbolizer, &flat, (struct symbolize_options){size % 2, true}, &profile, &notes))
        abort();
    return 0;
}
