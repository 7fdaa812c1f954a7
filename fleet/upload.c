#include "fleet/upload.h"

#include <errno.h>
#include <fcntl.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/number.h"
#include "counts/file.h"
#include "fleet/directory.h"
#include "fleet/keys.h"
#include "fleet/object.h"

/* The hashes of the index keys that the last upload needed. With it, a host writes each once a day
 * and not once an hour; without it, nothing is lost. */
#define ANNOUNCED_FILE "announced"
enum { MAX_ANNOUNCED_BYTES = 1 << 18 };

/* A record of a claimed segment. Its path is not kept. */
struct piece {
    const struct segment *segment;
    struct record record;
};

struct build_time {
    struct build_id build; /* the key */
    uint64_t cpu_ns;
};

struct sending {
    struct outbox *outbox;
    struct bucket *bucket;
    const struct upload *upload;
    struct upload_totals *totals;
    VECTOR(struct piece) pieces;
    struct table builds; /* over the whole store */
    struct buffer announced_before, announced;
};

static void sending_free(struct sending *sending)
{
    vector_free(&sending->pieces);
    table_free(&sending->builds);
    vector_free(&sending->announced_before);
    vector_free(&sending->announced);
}

/* Damage costs its own counts, and holds up no others. */
static struct error *unless_damage(const struct sending *sending, struct error *error)
{
    if (!error || error->code != EBADMSG)
        return error;
    const struct folder *folder = &sending->outbox->folder;
    folder->report(folder->report_context, error);
    error_free(error);
    return NULL;
}

static struct error *scan_segment(struct sending *sending, struct segment *segment)
{
    const struct upload *upload = sending->upload;
    SCOPED(segment_reader_close) struct segment_reader reader = {0};
    TRY(segment_reader_open(&reader, segment));
    while (!reader.ended) {
        const struct record *record = &reader.record;
        if (record->label.build_id.size &&
            upload->is_listed(upload->context, record->label.service)) {
            struct build_time *time = table_insert(&sending->builds, &record->label.build_id, NULL);
            time->cpu_ns = saturating_add(time->cpu_ns, record->totals.cpu_ns);
            if (outbox_has_claimed(sending->outbox, segment))
                vector_push(&sending->pieces, {segment, *record})->record.path = NULL;
        }
        TRY(segment_reader_next(&reader));
    }
    return NULL;
}

static int compare_pieces(const void *left, const void *right)
{
    const struct label *a = &((const struct piece *)left)->record.label;
    const struct label *b = &((const struct piece *)right)->record.label;
    return memcmp(&a->build_id, &b->build_id, sizeof a->build_id) ?: strcmp(a->service, b->service);
}

static struct error *add_piece(const struct piece *piece, struct entry *entry, struct counts *sum)
{
    SCOPED(vector_free) struct buffer file = {0};
    SCOPED(counts_free) struct counts counts = {0};
    TRY(segment_load(piece->segment, &piece->record, &file));
    TRY(error_prefix(counts_decode(file.items, file.count, &counts), "%s", piece->segment->name));
    counts_add(sum, &counts);
    const struct period *period = &piece->segment->period;
    entry->executable |= piece->record.label.executable;
    entry->start_ns = MIN(entry->start_ns, period->start_wall_ns);
    entry->end_ns = MAX(entry->end_ns, period->end.wall_ns);
    return NULL;
}

/* One object while it is made. */
struct parcel {
    struct object object;
    struct buffer files;
    VECTOR(char *) paths;
};

static void parcel_free(struct parcel *parcel)
{
    object_free(&parcel->object);
    vector_free(&parcel->files);
    vector_for_each (path, &parcel->paths)
        free(*path);
    vector_free(&parcel->paths);
}

/* Makes an entry of the pieces of one service, from `*next` on. */
static struct error *pack_service(const struct sending *sending, const struct piece **next,
                                  const struct piece *end, struct parcel *parcel)
{
    const struct piece *first = *next;
    struct entry entry = {first->record.label.service, sending->upload->labels,
                          .start_ns = UINT64_MAX};
    SCOPED(counts_free) struct counts sum = {first->record.label.build_id};
    for (; *next < end && !compare_pieces(first, *next); ++*next)
        TRY(unless_damage(sending, add_piece(*next, &entry, &sum)));
    if (!sum.parts.count)
        return NULL;
    TRY(entry_encode(&entry, &sum, &parcel->files));
    entry.path = *vector_push(&parcel->paths, string_copy(sum.path ? sum.path : ""));
    vector_push(&entry.hosts, {sending->upload->host, entry.totals.cpu_ns});
    vector_push(&parcel->object.entries, entry);
    return NULL;
}

static struct error *announce(struct sending *sending, const struct counts_key *object,
                              const struct entry *entry)
{
    struct bucket *bucket = sending->bucket;
    auto_free char *key = index_key_text(
        &(struct index_key){key_word_of(entry->service), key_word_of(basename(entry->path)),
                            object->day, object->build, entry->executable});
    auto_free char *address = string_format("%s%s", bucket->address, key);
    uint64_t hash = XXH3_64bits(address, strlen(address));
    const struct buffer *before = &sending->announced_before;
    buffer_u64(&sending->announced, hash);
    return bucket->is_remote && before->count &&
                   memmem(before->items, before->count, &hash, sizeof hash)
               ? NULL
               : bucket->put(bucket, key, (struct cursor){0}, false);
}

static struct error *send_build(struct sending *sending, const struct piece *next,
                                const struct piece *end)
{
    const struct marks *marks = &sending->outbox->marks;
    struct counts_key key = {next->record.label.build_id, (uint32_t)(marks->end_wall_ns / DAY),
                             (uint32_t)(marks->end_wall_ns % DAY / SECOND), .number = marks->id};
    auto_free char *name = counts_key_text(&key);
    SCOPED(parcel_free) struct parcel parcel = {{name}};
    while (next < end)
        TRY(pack_service(sending, &next, end, &parcel));
    if (!parcel.object.entries.count)
        return NULL;
    parcel.object.files = cursor_over(parcel.files.items, parcel.files.count);
    SCOPED(vector_free) struct buffer bytes = {0};
    TRY(object_write(&parcel.object, &bytes));
    vector_for_each (entry, &parcel.object.entries)
        TRY(announce(sending, &key, entry));
    TRY(sending->bucket->put(sending->bucket, name, cursor_over(bytes.items, bytes.count), false));
    sending->totals->objects++;
    sending->totals->bytes += bytes.count;
    vector_for_each (entry, &parcel.object.entries)
        sending->totals->cpu_ns = saturating_add(sending->totals->cpu_ns, entry->totals.cpu_ns);
    return NULL;
}

static struct error *send_builds(struct sending *sending)
{
    vector_sort(&sending->pieces, compare_pieces);
    const struct piece *pieces = sending->pieces.items;
    for (size_t first = 0, end = 0; first < sending->pieces.count; first = end) {
        const struct build_id *build = &pieces[first].record.label.build_id;
        while (end < sending->pieces.count &&
               build_id_equal(build, &pieces[end].record.label.build_id))
            end++;
        const struct build_time *time = table_find(&sending->builds, build);
        if (time->cpu_ns >= sending->upload->floor_ns)
            TRY(send_build(sending, pieces + first, pieces + end));
        else
            sending->totals->below_floor++;
    }
    return NULL;
}

static struct error *send_claim(struct sending *sending)
{
    const struct folder *folder = &sending->outbox->folder;
    vector_for_each (segment, &folder->segments)
        TRY(unless_damage(sending, scan_segment(sending, *segment)));
    auto_close int fd = marks_open_file(folder, ANNOUNCED_FILE, O_RDWR | O_CREAT);
    if (fd >= 0)
        read_start(fd, MAX_ANNOUNCED_BYTES, &sending->announced_before);
    TRY(send_builds(sending));
    const struct buffer *announced = &sending->announced;
    if (fd >= 0 && announced->count && !ftruncate(fd, 0))
        (void)!pwrite(fd, announced->items, announced->count, 0);
    return outbox_settle(sending->outbox);
}

struct error *fleet_upload(struct outbox *outbox, struct bucket *bucket,
                           const struct upload *upload, struct upload_totals *totals)
{
    for (;;) {
        bool claimed = false;
        TRY(outbox_claim(outbox, &claimed));
        if (!claimed)
            return NULL;
        SCOPED(sending_free)
        struct sending sending = {outbox, bucket, upload, totals,
                                  .builds = TABLE_OF(struct build_time, build)};
        TRY(send_claim(&sending));
    }
}
