#include "fleet/packing.h"

#include <errno.h>

#include "base/number.h"
#include "counts/file.h"
#include "counts/scale.h"

enum {
    ENTRY_BYTES = 400,    /* at most, as a rule, for its place in an object's table */
    MOST_THINNED = 65536, /* further thinning would not help a service of very many builds */
};

/* A record of a claimed segment. Its path is not kept. */
struct piece {
    const struct segment *segment;
    struct record record;
};

struct build_time {
    struct build_id build; /* the key */
    uint64_t cpu_ns;
};

struct packer {
    const struct outbox *outbox;
    const struct packing_rules *rules;
    VECTOR(struct piece) pieces;
    struct table builds; /* over the whole store */
    uint64_t max_bytes;  /* of a service */
    uint64_t draws;      /* each thinning needs chances of its own */
};

static void packer_free(struct packer *packer)
{
    vector_free(&packer->pieces);
    table_free(&packer->builds);
}

/* Damage costs its own counts, and holds up no others. */
static struct error *unless_damage(const struct packer *packer, struct error *error)
{
    if (!error || error->code != EBADMSG)
        return error;
    const struct folder *folder = &packer->outbox->folder;
    folder->report(folder->report_context, error);
    error_free(error);
    return NULL;
}

static struct error *scan_segment(struct packer *packer, struct segment *segment)
{
    const struct packing_rules *rules = packer->rules;
    SCOPED(segment_reader_close) struct segment_reader reader = {0};
    TRY(segment_reader_open(&reader, segment));
    while (!reader.ended) {
        const struct label *label = &reader.record.label;
        if (label->build_id.size && rules->is_listed(rules->context, label->service)) {
            struct build_time *time = table_insert(&packer->builds, &label->build_id, NULL);
            time->cpu_ns = saturating_add(time->cpu_ns, reader.record.totals.cpu_ns);
            if (outbox_has_claimed(packer->outbox, segment))
                vector_push(&packer->pieces, {segment, reader.record})->record.path = NULL;
        }
        TRY(segment_reader_next(&reader));
    }
    return NULL;
}

static int compare_labels(const struct label *a, const struct label *b)
{
    return memcmp(&a->build_id, &b->build_id, sizeof a->build_id) ?: strcmp(a->service, b->service);
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return compare_labels(&a->record.label, &b->record.label)
               ?: ORDER(a->segment->first_flush, b->segment->first_flush)
                      ?: ORDER(a->record.offset, b->record.offset);
}

static uint64_t next_least(uint64_t least)
{
    return least + MAX(least / 2, 1);
}

static void thin(struct packer *packer, struct counts *counts, uint64_t least)
{
    counts_thin(counts, least, packer->outbox->marks.id + packer->draws++);
}

/* A sum that is sure to pass the limit is thinned as it grows, which bounds its memory too. An
 * entry takes some three bytes, and never as little as one. */
static struct error *add_piece(struct packer *packer, const struct piece *piece,
                               struct packed *packed, struct counts *sum)
{
    SCOPED(vector_free) struct buffer file = {0};
    SCOPED(counts_free) struct counts counts = {0};
    TRY(segment_load(piece->segment, &piece->record, &file));
    TRY(error_prefix(counts_decode(file.items, file.count, &counts), "%s", piece->segment->name));
    counts_add(sum, &counts);
    for (bool again = false; counts_entries(sum) > packer->max_bytes / (again ? 2 : 1);
         again = true) {
        packed->least = again || packed->least == 1 ? next_least(packed->least) : packed->least;
        thin(packer, sum, packed->least);
    }
    const struct period *period = &piece->segment->period;
    packed->entry.executable |= piece->record.label.executable;
    packed->entry.start_ns = MIN(packed->entry.start_ns, period->start_wall_ns);
    packed->entry.end_ns = MAX(packed->entry.end_ns, period->end.wall_ns);
    return NULL;
}

static struct error *pack_pieces(struct packer *packer, const struct piece *pieces, size_t count,
                                 struct packing *packing)
{
    struct packed packed = {pieces->record.label, .entry.start_ns = UINT64_MAX, .least = 1};
    SCOPED(counts_free) struct counts sum = {packed.label.build_id};
    for (size_t i = 0; i < count; i++)
        TRY(unless_damage(packer, add_piece(packer, &pieces[i], &packed, &sum)));
    if (!sum.parts.count)
        return NULL;
    packed.path = string_copy(sum.path ? sum.path : "");
    struct packed *item = vector_push(&packing->items, packed);
    return entry_encode(&item->entry, &sum, &item->file);
}

static struct error *pack_all(struct packer *packer, struct packing *packing)
{
    vector_sort(&packer->pieces, compare_pieces);
    const struct piece *pieces = packer->pieces.items;
    for (size_t first = 0, end = 0; first < packer->pieces.count; first = end) {
        const struct label *label = &pieces[first].record.label;
        while (end < packer->pieces.count && !compare_labels(label, &pieces[end].record.label))
            end++;
        const struct build_time *time = table_find(&packer->builds, &label->build_id);
        if (time->cpu_ns >= packer->rules->floor_ns)
            TRY(pack_pieces(packer, pieces + first, end - first, packing));
        else if (!first ||
                 !build_id_equal(&label->build_id, &pieces[first - 1].record.label.build_id))
            packing->below_floor++;
    }
    return NULL;
}

static struct error *thin_packed(struct packer *packer, struct packed *packed, uint64_t least)
{
    SCOPED(counts_free) struct counts counts = {0};
    TRY(counts_decode(packed->file.items, packed->file.count, &counts));
    thin(packer, &counts, least);
    packed->least = MAX(packed->least, least);
    packed->file.count = 0;
    return entry_encode(&packed->entry, &counts, &packed->file);
}

/* All of a service's builds are thinned alike. */
static struct error *fit_service(struct packer *packer, struct packed **items, size_t count)
{
    for (uint64_t least = 2; least <= MOST_THINNED; least = next_least(least)) {
        uint64_t bytes = 0;
        for (size_t i = 0; i < count; i++)
            bytes += items[i]->file.count + ENTRY_BYTES;
        if (bytes <= packer->max_bytes || count * ENTRY_BYTES > packer->max_bytes)
            break;
        for (size_t i = 0; i < count; i++)
            TRY(thin_packed(packer, items[i], least));
    }
    return NULL;
}

static int compare_by_service(const void *left, const void *right)
{
    const struct packed *a = *(struct packed *const *)left, *b = *(struct packed *const *)right;
    return strcmp(a->label.service, b->label.service) ?: ORDER(a, b);
}

static struct error *fit_services(struct packer *packer, const struct packing *packing)
{
    SCOPED(vector_free) VECTOR(struct packed *) sorted = {0};
    vector_for_each (item, &packing->items)
        vector_push(&sorted, item);
    vector_sort(&sorted, compare_by_service);
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        const char *service = sorted.items[first]->label.service;
        while (end < sorted.count && !strcmp(service, sorted.items[end]->label.service))
            end++;
        TRY(fit_service(packer, sorted.items + first, end - first));
    }
    return NULL;
}

struct error *pack_claim(const struct outbox *outbox, const struct packing_rules *rules,
                         struct packing *packing)
{
    SCOPED(packer_free)
    struct packer packer = {outbox, rules, .builds = TABLE_OF(struct build_time, build)};
    uint64_t end_ns = outbox->marks.end_wall_ns, start_ns = end_ns;
    vector_for_each (segment, &outbox->folder.segments) {
        TRY(unless_damage(&packer, scan_segment(&packer, *segment)));
        if (outbox_has_claimed(outbox, *segment))
            start_ns = MIN(start_ns, (*segment)->period.start_wall_ns);
    }
    packer.max_bytes =
        saturating_multiply(rules->bytes_per_hour, MIN(MAX((end_ns - start_ns) / HOUR, 1), 24));
    TRY(pack_all(&packer, packing));
    return fit_services(&packer, packing);
}

void packing_free(struct packing *packing)
{
    vector_for_each (item, &packing->items) {
        free(item->path);
        vector_free(&item->file);
    }
    vector_free(&packing->items);
}
