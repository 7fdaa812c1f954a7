#include "symbolmap/probes.h"

#include "base/search.h"
#include "symbolmap/names.h"

/* .pseudo_probe is a row of records, one for each part of a function. A record is a frame:
 *
 *     frame: u64 GUID, number of probes, number of inlinees, probes, (site, frame) per inlinee
 *     probe: index, u8 of the bits below, signed distance from the probe before, [discriminator]
 *
 * Distances start at the symbol whose name has the record's GUID. Where the symbol has another
 * name, the first probe is an anchor, which holds that name's GUID as a u64 for its distance. */
enum {
    PROBE_KIND = 0x0f, /* 0 for a block; else a call */
    PROBE_IS_ANCHOR = 0x20,
    PROBE_HAS_DISCRIMINATOR = 0x40,
    PROBE_IS_RELATIVE = 0x80,
};

enum { MAX_INDEX = 0xffff, MAX_DEPTH = 1000, MAX_SECTION_BYTES = 1 << 30 };

#define NO_START UINT64_MAX

struct descriptor {
    uint64_t guid, checksum;
    const char *name;
};

struct probe_record {
    uint64_t elf_address, guid;
    struct cursor bytes;
};

struct symbol_start {
    uint64_t guid, elf_address;
};

struct decoder {
    const struct probe_index *index;
    struct cursor bytes;
    uint64_t elf_address;          /* of the probe before */
    uint64_t symbol_guid;          /* of the symbol at which the record starts */
    struct function_probes *found; /* NULL to skip the record */
    bool has_absolute_addresses;
};

static uint32_t read_up_to(struct cursor *bytes, uint32_t limit)
{
    uint64_t number = cursor_uleb128(bytes);
    if (number > limit)
        cursor_take(bytes, UINT64_MAX);
    return (uint32_t)number;
}

static void decode_probe(struct decoder *decoder, uint32_t frame)
{
    struct cursor *bytes = &decoder->bytes;
    struct probe probe = {.frame = frame, .index = read_up_to(bytes, MAX_INDEX)};
    uint64_t bits = cursor_number(bytes, 1);
    if (bits & PROBE_IS_RELATIVE)
        decoder->elf_address += (uint64_t)cursor_sleb128(bytes);
    else
        decoder->symbol_guid = cursor_u64(bytes);
    if (bits & PROBE_HAS_DISCRIMINATOR)
        probe.discriminator = read_up_to(bytes, UINT32_MAX);
    if (!(bits & (PROBE_IS_RELATIVE | PROBE_IS_ANCHOR)) && !bytes->failed)
        decoder->has_absolute_addresses = true;
    probe.elf_address = decoder->elf_address;
    probe.is_call = bits & PROBE_KIND;
    if (decoder->found && !(bits & PROBE_IS_ANCHOR))
        vector_push(&decoder->found->probes, probe);
}

static uint32_t add_frame(struct decoder *decoder, uint64_t guid, uint32_t parent, uint32_t site)
{
    if (!decoder->found)
        return 0;
    const struct descriptor *known = table_find(&decoder->index->descriptors, &guid);
    vector_push(&decoder->found->frames,
                {parent, site, known ? known->name : NULL, known ? known->checksum : 0});
    return (uint32_t)decoder->found->frames.count - 1;
}

static void decode_frame(struct decoder *decoder, uint32_t parent, uint32_t site, unsigned depth)
{
    struct cursor *bytes = &decoder->bytes;
    if (depth > MAX_DEPTH)
        cursor_take(bytes, UINT64_MAX);
    uint32_t frame = add_frame(decoder, cursor_u64(bytes), parent, site);
    uint64_t probes = cursor_uleb128(bytes), inlinees = cursor_uleb128(bytes);
    for (; probes && !bytes->failed; probes--)
        decode_probe(decoder, frame);
    for (; inlinees && !bytes->failed; inlinees--)
        decode_frame(decoder, frame, read_up_to(bytes, MAX_INDEX), depth + 1);
}

static struct error *damaged(const struct elf_image *image, const char *section)
{
    return error_cure(error_new("%s: its section %s is missing, damaged or past the limits of "
                                "1 GiB and %d levels of inlining",
                                image->path, section, MAX_DEPTH),
                      "Copy or build it again.");
}

static struct error *load_section(const struct elf_image *image, const char *name,
                                  struct cursor *content)
{
    struct elf_section *section = elf_image_section(image, name);
    if (!section || section->size > MAX_SECTION_BYTES)
        return damaged(image, name);
    return elf_section_load(image, section, content);
}

/* Each is a u64 GUID, a u64 checksum, and a name after its length. */
static struct error *read_descriptors(struct probe_index *index, const struct elf_image *image)
{
    struct cursor bytes = {0};
    TRY(load_section(image, ".pseudo_probe_desc", &bytes));
    while (bytes.left) {
        uint64_t guid = cursor_u64(&bytes), checksum = cursor_u64(&bytes);
        uint64_t length = cursor_uleb128(&bytes);
        const char *name = (const char *)cursor_take(&bytes, length);
        if (!name || !length || memchr(name, 0, length))
            return damaged(image, ".pseudo_probe_desc");
        bool added;
        struct descriptor *descriptor = table_insert(&index->descriptors, &guid, &added);
        if (added)
            *descriptor = (struct descriptor){
                guid, checksum,
                string_pool_text(&index->names, string_pool_add(&index->names, name, length))};
    }
    return NULL;
}

/* A name that several functions share starts nowhere, since no record tells which it means. */
static struct table symbol_starts(const struct elf_symbols *symbols)
{
    struct table starts = TABLE_OF(struct symbol_start, guid);
    vector_for_each (symbol, &symbols->functions) {
        bool added;
        struct symbol_start *start =
            table_insert(&starts, &(uint64_t){name_guid(symbol->name)}, &added);
        start->elf_address =
            added || start->elf_address == symbol->elf_address ? symbol->elf_address : NO_START;
    }
    return starts;
}

static struct error *index_records(struct probe_index *index, const struct elf_image *image,
                                   const struct elf_symbols *symbols)
{
    struct decoder decoder = {index};
    TRY(load_section(image, ".pseudo_probe", &decoder.bytes));
    SCOPED(table_free) struct table starts = symbol_starts(symbols);
    while (decoder.bytes.left) {
        struct cursor record = decoder.bytes, ahead = record;
        uint64_t guid = decoder.symbol_guid = cursor_u64(&ahead);
        decode_frame(&decoder, PROBE_NO_PARENT, 0, 0);
        const struct symbol_start *start = table_find(&starts, &decoder.symbol_guid);
        if (start && start->elf_address != NO_START)
            vector_push(&index->records, {start->elf_address, guid, record});
    }
    if (decoder.bytes.failed)
        return damaged(image, ".pseudo_probe");
    if (decoder.has_absolute_addresses)
        return error_cure(
            error_new("%s: its pseudo-probes are in an older compiler's encoding", image->path),
            "Build it with clang 19.");
    return NULL;
}

static int compare_records(const void *left, const void *right)
{
    const struct probe_record *a = left, *b = right;
    return a->elf_address != b->elf_address ? ORDER(a->elf_address, b->elf_address)
                                            : ORDER(a->guid, b->guid);
}

/* NULL if neither the binary nor its debug file has probes. */
static const struct elf_image *image_with_probes(const struct symbolizer *symbolizer)
{
    if (elf_image_section(symbolizer->image, ".pseudo_probe"))
        return symbolizer->image;
    const struct elf_image *debug = symbolizer->debug_image;
    return debug && elf_image_section(debug, ".pseudo_probe") ? debug : NULL;
}

bool has_probes(const struct symbolizer *symbolizer)
{
    return image_with_probes(symbolizer);
}

struct error *probe_index_open(const struct symbolizer *symbolizer, struct probe_index **index)
{
    const struct elf_image *image = image_with_probes(symbolizer);
    SCOPED(probe_index_free_guard) struct probe_index *opened = NEW(struct probe_index);
    opened->descriptors = TABLE_OF(struct descriptor, guid);
    TRY(read_descriptors(opened, image));
    TRY(index_records(opened, image, &symbolizer->symbols));
    vector_sort(&opened->records, compare_records);
    *index = TAKE(opened);
    return NULL;
}

void probe_index_free(struct probe_index *index)
{
    if (!index)
        return;
    string_pool_free(&index->names);
    table_free(&index->descriptors);
    vector_free(&index->records);
    free(index);
}

bool probe_index_describe(const struct probe_index *index, uint64_t guid, const char **name,
                          uint64_t *checksum)
{
    const struct descriptor *known = table_find(&index->descriptors, &guid);
    if (known) {
        *name = known->name;
        *checksum = known->checksum;
    }
    return known;
}

/* A weak function that another replaced leaves its record, which cannot be told from the other's.
 */
static bool has_twin(const struct probe_index *index, size_t position)
{
    const struct probe_record *record = &index->records.items[position];
    return (position && !compare_records(record - 1, record)) ||
           (position + 1 < index->records.count && !compare_records(record, record + 1));
}

static int compare_probes(const void *left, const void *right)
{
    const struct probe *a = left, *b = right;
    if (a->elf_address != b->elf_address)
        return ORDER(a->elf_address, b->elf_address);
    return a->frame != b->frame ? ORDER(a->frame, b->frame) : ORDER(a->index, b->index);
}

void function_probes_read(struct function_probes *found, const struct probe_index *index,
                          const struct function *function)
{
    found->frames.count = found->probes.count = 0;
    const struct probe_record *records = index->records.items;
    vector_for_each (part, &function->ranges) {
        for (size_t i = first_from(records, index->records.count, elf_address, part->low);
             i < index->records.count && records[i].elf_address < part->high; i++) {
            struct decoder decoder = {index, records[i].bytes, records[i].elf_address,
                                      .found = found};
            if (!has_twin(index, i))
                decode_frame(&decoder, PROBE_NO_PARENT, 0, 0);
        }
    }
    vector_sort(&found->probes, compare_probes);
}

void function_probes_free(struct function_probes *found)
{
    vector_free(&found->frames);
    vector_free(&found->probes);
}
