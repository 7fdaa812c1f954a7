/* The content of a counts file, in an envelope with the right checksum, and on to a profile. */
#include "tests/fuzz/fuzzer.h"

#include "counts/file.h"
#include "loader/symbolize.h"
#include "promote/shape.h"

static struct buffer enveloped(const uint8_t *content, size_t size)
{
    struct buffer file = {0};
    if (envelope_append(&counts_format, &(struct buffer){(uint8_t *)content, size}, "counts",
                        &file))
        abort();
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
    struct symbolize_options options = {size % 2, true, .contexts = flat.contexts};
    if (symbolize(symbolizer, &flat, options, &profile, &notes) ||
        shape_sampled(&profile, symbolizer, &flat, &(struct lto_gain){0}))
        abort();
    return 0;
}
