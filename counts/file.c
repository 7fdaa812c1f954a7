#include "counts/file.h"

#include <errno.h>
#include <zstd.h>

#include "base/envelope.h"
#include "counts/walk.h"

static const struct envelope_format format = {"\x89sprofd\n", COUNTS_FILE_VERSION,
                                              .compression_level = 3};
enum { FIRST_VERSION_WITH_CONTEXTS = 2 };

bool counts_file_recognize(const void *bytes, size_t size)
{
    return envelope_recognize(&format, cursor_over(bytes, size));
}

static struct error *too_large(void)
{
    return error_cure(error_new("the counts are too large: the limits are %d MiB, %d parts and "
                                "%d ranges, branches and contexts",
                                COUNTS_MAX_BYTES >> 20, COUNTS_MAX_PARTS, COUNTS_MAX_PAIRS),
                      "Split them over several files.");
}

static int compare_parts(const void *left, const void *right)
{
    const struct counts_part *a = left, *b = right;
    return a->source != b->source ? ORDER(a->source, b->source) : ORDER(a->period_ns, b->period_ns);
}

/* Small differences of either sign become small numbers. */
static uint64_t zigzag(uint64_t difference)
{
    return difference >> 63 ? ~(difference << 1) : difference << 1;
}

static uint64_t unzigzag(uint64_t number)
{
    return number & 1 ? ~(number >> 1) : number >> 1;
}

static void encode_pairs(const struct table *pairs, struct buffer *content)
{
    auto_free struct pair_count *sorted = counts_sorted(pairs);
    buffer_uleb128(content, pairs->count);
    for (size_t i = 0; i < pairs->count; i++) {
        buffer_uleb128(content, sorted[i].pair.from - (i ? sorted[i - 1].pair.from : 0));
        buffer_uleb128(content, zigzag(sorted[i].pair.to - sorted[i].pair.from));
        buffer_uleb128(content, sorted[i].count);
    }
}

static void encode_contexts(const struct table *contexts, struct buffer *content)
{
    auto_free struct context_count *sorted = counts_sorted_contexts(contexts);
    buffer_uleb128(content, contexts->count);
    struct context_step last = {0};
    for (size_t i = 0; i < contexts->count; last = sorted[i++].step) {
        struct context_step step = sorted[i].step;
        buffer_uleb128(content, step.return_address - last.return_address);
        buffer_uleb128(content, zigzag(step.range.from - last.range.from));
        buffer_uleb128(content, zigzag(step.range.to - step.range.from));
        buffer_uleb128(content, zigzag(step.target - step.range.to));
        buffer_uleb128(content, sorted[i].count);
    }
}

static struct error *encode_content(const struct counts *counts, struct buffer *content)
{
    SCOPED(vector_free) VECTOR(struct counts_part) parts = {0};
    vector_for_each (part, &counts->parts)
        vector_push(&parts, *part);
    if (parts.count > COUNTS_MAX_PARTS || counts_entries(counts) > COUNTS_MAX_PAIRS)
        return too_large();
    vector_sort(&parts, compare_parts);

    buffer_sized(content, counts->build_id.bytes, counts->build_id.size);
    buffer_sized(content, counts->path, counts->path ? strnlen(counts->path, COUNTS_MAX_PATH) : 0);
    buffer_uleb128(content, parts.count);
    vector_for_each (part, &parts) {
        buffer_uleb128(content, part->source);
        buffer_uleb128(content, part->period_ns);
        buffer_uleb128(content, part->traces);
        buffer_uleb128(content, part->cpu_ns);
        encode_pairs(&part->ranges, content);
        encode_pairs(&part->branches, content);
        encode_contexts(&part->contexts, content);
    }
    return ZSTD_compressBound(content->count) > COUNTS_MAX_BYTES ? too_large() : NULL;
}

struct error *counts_encode(const struct counts *counts, struct buffer *file)
{
    SCOPED(vector_free) struct buffer content = {0};
    TRY(encode_content(counts, &content));
    return envelope_append(&format, &content, "the counts", file);
}

static struct error *damaged(const char *cause)
{
    struct error *error = error_new("the counts are damaged: %s", cause);
    error->code = EBADMSG;
    return error_cure(error, "Copy or record them again.");
}

/* Reads the size of a list, and takes it from what all lists together may have. */
static struct error *decode_count(struct cursor *content, uint64_t *allowed, uint64_t *count)
{
    *count = cursor_uleb128(content);
    if (*count > *allowed)
        return too_large();
    *allowed -= *count;
    return NULL;
}

static struct error *decode_pairs(struct cursor *content, struct table *pairs, uint64_t *allowed)
{
    uint64_t count, from = 0;
    TRY(decode_count(content, allowed, &count));
    struct walk walk = walk_start(pairs, count);
    for (uint64_t i = 0; i < count && !content->failed; i++) {
        from += cursor_uleb128(content);
        uint64_t to = from + unzigzag(cursor_uleb128(content));
        walk_bump(&walk, (uint64_t[]){from, to}, 2, cursor_uleb128(content));
    }
    walk_finish(&walk);
    return NULL;
}

static struct error *decode_contexts(struct cursor *content, struct table *contexts,
                                     uint64_t *allowed)
{
    uint64_t count;
    TRY(decode_count(content, allowed, &count));
    struct context_step step = {0};
    struct walk walk = walk_start(contexts, count);
    for (uint64_t i = 0; i < count && !content->failed; i++) {
        step.return_address += cursor_uleb128(content);
        step.range.from += unzigzag(cursor_uleb128(content));
        step.range.to = step.range.from + unzigzag(cursor_uleb128(content));
        step.target = step.range.to + unzigzag(cursor_uleb128(content));
        const uint64_t key[] = {step.return_address, step.range.from, step.range.to, step.target};
        walk_bump(&walk, key, ARRAY_SIZE(key), cursor_uleb128(content));
    }
    walk_finish(&walk);
    return NULL;
}

static struct error *decode_parts(struct cursor *content, uint32_t version, struct counts *counts)
{
    uint64_t count = cursor_uleb128(content), pairs_allowed = COUNTS_MAX_PAIRS;
    bool was_empty = !counts->parts.count;
    if (count > COUNTS_MAX_PARTS)
        return too_large();
    for (uint64_t i = 0; i < count && !content->failed; i++) {
        uint64_t source = cursor_uleb128(content);
        if (source >= SOURCE_COUNT)
            return damaged("a part has an unknown source");
        struct counts_part *part =
            counts_part(counts, (enum source)source, cursor_uleb128(content));
        part->traces = saturating_add(part->traces, cursor_uleb128(content));
        part->cpu_ns = saturating_add(part->cpu_ns, cursor_uleb128(content));
        TRY(decode_pairs(content, &part->ranges, &pairs_allowed));
        TRY(decode_pairs(content, &part->branches, &pairs_allowed));
        if (version >= FIRST_VERSION_WITH_CONTEXTS)
            TRY(decode_contexts(content, &part->contexts, &pairs_allowed));
    }
    return !was_empty || counts->parts.count == count ? NULL
                                                      : damaged("a part is missing or repeated");
}

static struct error *decode_content(struct cursor *content, uint32_t version, struct counts *counts)
{
    uint64_t id_size = cursor_uleb128(content);
    const uint8_t *id = cursor_take(content, id_size);
    uint64_t path_size = cursor_uleb128(content);
    const char *path = (const char *)cursor_take(content, path_size);
    if (!id || !path || id_size > BUILD_ID_MAX || path_size > COUNTS_MAX_PATH)
        return damaged("the build id or the path is too long");
    struct counts own = {build_id_of(id, id_size)};
    if (counts->build_id.size && !build_id_equal(&own.build_id, &counts->build_id))
        return damaged("they are of another build");
    auto_free char *own_path = path_size ? string_format("%.*s", (int)path_size, path) : NULL;
    own.path = own_path;
    counts_add(counts, &own);
    TRY(decode_parts(content, version, counts));
    return content->failed || content->left ? damaged("the content has the wrong length") : NULL;
}

static struct error *check_envelope(struct envelope envelope, size_t bytes_after)
{
    if (envelope.state == ENVELOPE_FOREIGN)
        return damaged("they do not start as a counts file does");
    if (envelope.state == ENVELOPE_TRUNCATED)
        return damaged("the file is truncated");
    if (bytes_after)
        return damaged("other data follows them");
    if (envelope.state == ENVELOPE_WRONG_CHECKSUM)
        return damaged("the checksum does not match");
    if (!envelope.version || envelope.version > COUNTS_FILE_VERSION)
        return unknown_version("the counts are", envelope.version, COUNTS_FILE_VERSION);
    return NULL;
}

struct error *counts_decode_add(const void *bytes, size_t size, struct counts *sum)
{
    struct cursor file = cursor_over(bytes, size);
    struct envelope envelope = envelope_open(&format, &file);
    TRY(check_envelope(envelope, file.left));
    struct unpacked unpacked = zstd_unpack(envelope.frame, COUNTS_MAX_BYTES);
    auto_free uint8_t *plain = unpacked.bytes;
    if (!plain)
        return unpacked.damage ? damaged(unpacked.damage) : too_large();
    struct cursor content = cursor_over(plain, unpacked.size);
    return decode_content(&content, envelope.version, sum);
}

struct error *counts_decode(const void *bytes, size_t size, struct counts *counts)
{
    SCOPED(counts_free) struct counts decoded = {0};
    TRY(counts_decode_add(bytes, size, &decoded));
    *counts = decoded;
    decoded = (struct counts){0};
    return NULL;
}
