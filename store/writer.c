#include "store/writer.h"

#include <errno.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/compression.h"
#include "counts/file.h"

enum { WRITE_SIZE = 64 << 10, INDEX_COMPRESSION_LEVEL = 1 };

static struct error *write_out(struct segment_writer *writer)
{
    for (size_t done = 0; done < writer->unwritten.count;) {
        ssize_t wrote =
            write(writer->fd, writer->unwritten.items + done, writer->unwritten.count - done);
        if (wrote < 0)
            return error_system(errno, "cannot write %s", writer->name);
        done += (size_t)wrote;
    }
    writer->unwritten.count = 0;
    return NULL;
}

static void append(struct segment_writer *writer, const void *bytes, size_t size)
{
    buffer_append(&writer->unwritten, bytes, size);
    writer->size += size;
}

struct segment_writer segment_writer_start(int fd, const char *name)
{
    struct segment_writer writer = {.fd = fd, .name = name};
    const uint32_t version[] = {SEGMENT_VERSION, ~(uint32_t)SEGMENT_VERSION};
    append(&writer, SEGMENT_MAGIC, 8);
    append(&writer, version, sizeof version);
    return writer;
}

static void index_label(struct buffer *index, const struct label *label)
{
    buffer_sized(index, label->build_id.bytes, label->build_id.size);
    buffer_u32(index, label->uid);
    buffer_uleb128(index, (label->secret ? RECORD_SECRET : 0U) |
                              (label->executable ? RECORD_EXECUTABLE : 0U));
    buffer_text(index, label->service);
    buffer_uleb128(index, label->process.pid);
    buffer_uleb128(index, label->process.start_ticks);
}

struct error *segment_writer_copy(struct segment_writer *writer, const struct record *record,
                                  const struct buffer *file)
{
    struct buffer *index = &writer->index;
    if (file->count > RECORD_MAX_BYTES || index->count > SEGMENT_MAX_INDEX_BYTES / 2)
        return error_new("cannot write %s: it would pass the limits of a segment", writer->name);
    index_label(index, &record->label);
    buffer_text(index, record->path);
    buffer_uleb128(index, record->totals.traces);
    buffer_uleb128(index, record->totals.cpu_ns);
    buffer_uleb128(index, record->totals.samples);
    buffer_uleb128(index, file->count);
    buffer_u64(index, XXH3_64bits(file->items, file->count));
    append(writer, file->items, file->count);
    return writer->unwritten.count >= WRITE_SIZE ? write_out(writer) : NULL;
}

struct error *segment_writer_add(struct segment_writer *writer, const struct label *label,
                                 const struct counts *counts)
{
    SCOPED(vector_free) struct buffer file = {0};
    TRY(counts_encode(counts, &file));
    struct record record = {*label, counts->path ? counts->path : "", totals_of(counts)};
    return segment_writer_copy(writer, &record, &file);
}

struct error *segment_writer_finish(struct segment_writer *writer, const struct period *period)
{
    SCOPED(vector_free) struct buffer frame = {0};
    TRY(zstd_pack(&writer->index, INDEX_COMPRESSION_LEVEL, writer->name, &frame));

    SCOPED(vector_free) struct buffer trailer = {0};
    buffer_append(&trailer, &period->end.boot, sizeof period->end.boot);
    buffer_u64(&trailer, period->start_wall_ns);
    buffer_u64(&trailer, period->end.wall_ns);
    buffer_u64(&trailer, period->end.boot_ns);
    buffer_u64(&trailer, period->end_uptime_ns);
    buffer_u64(&trailer, writer->size);
    buffer_u64(&trailer, XXH3_64bits(frame.items, frame.count));
    buffer_u64(&trailer, XXH3_64bits(trailer.items, trailer.count));
    append(writer, frame.items, frame.count);
    append(writer, trailer.items, trailer.count);
    return write_out(writer);
}

void segment_writer_free(struct segment_writer *writer)
{
    vector_free(&writer->unwritten);
    vector_free(&writer->index);
}
