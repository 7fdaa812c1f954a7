#include "symbolmap/dwarf/unit.h"

#include "base/prefix.h"

struct range_reader {
    const struct unit *unit;
    address_ranges *ranges;
    uint64_t base;
    bool base_is_discarded;
};

static bool is_code(const struct unit *unit, uint64_t elf_address)
{
    return elf_address >= unit->code.low && elf_address < unit->code.high;
}

static void add_range(struct range_reader *reader, uint64_t low, uint64_t high)
{
    if (low < high && is_code(reader->unit, low) && is_code(reader->unit, high - 1))
        vector_push(reader->ranges, {low, high});
}

static void set_base(struct range_reader *reader, uint64_t base)
{
    reader->base = base;
    reader->base_is_discarded = !is_code(reader->unit, base);
}

static void add_relative_range(struct range_reader *reader, uint64_t low, uint64_t high)
{
    if (!reader->base_is_discarded)
        add_range(reader, reader->base + low, reader->base + high);
}

/* The table of addresses is always the skeleton's. */
static uint64_t indexed_address(const struct unit *unit, uint64_t index)
{
    const struct die *root = &unit->root.die;
    Dwarf_Addr address = 0;
    dwarf_file_ok(root->file,
                  dwarf_debug_addr_index_to_addr(root->raw, index, &address, &root->file->error));
    return address;
}

static bool is_address(const struct die_attribute *attribute)
{
    return attribute->form == DW_FORM_addr || dwarf_addr_form_is_indexed(attribute->form);
}

static uint64_t read_address(const struct unit *unit, const struct die_attribute *attribute)
{
    struct dwarf_file *file = attribute->file;
    Dwarf_Unsigned value = 0;
    if (attribute->form == DW_FORM_addr)
        dwarf_file_ok(file, dwarf_formaddr(attribute->raw, &value, &file->error));
    else if (is_address(attribute) &&
             dwarf_file_ok(file, dwarf_get_debug_addr_index(attribute->raw, &value, &file->error)))
        value = indexed_address(unit, value);
    return value;
}

/* DWARF 2 to 4. The list stays in the skeleton's file even for a split unit. */
static void read_old_list(struct range_reader *reader, uint64_t offset)
{
    struct dwarf_file *file = reader->unit->root.die.file;
    Dwarf_Ranges *entries = NULL;
    Dwarf_Signed count = 0;
    Dwarf_Unsigned size;
    Dwarf_Off real_offset;
    if (!dwarf_file_ok(file, dwarf_get_ranges_b(file->debug, offset, NULL, &real_offset, &entries,
                                                &count, &size, &file->error)))
        return;
    for (const Dwarf_Ranges *entry = entries; entry < entries + count; entry++) {
        if (entry->dwr_type == DW_RANGES_ENTRY)
            add_relative_range(reader, entry->dwr_addr1, entry->dwr_addr2);
        else if (entry->dwr_type == DW_RANGES_ADDRESS_SELECTION && entry->dwr_addr2)
            set_base(reader, entry->dwr_addr2);
        else /* clang selects base 0 before absolute addresses, so 0 is no sign of discarding */
            *reader = (struct range_reader){reader->unit, reader->ranges};
    }
    dwarf_file_free_ranges(file, entries, count);
}

static void apply_entry(struct range_reader *reader, unsigned kind, uint64_t first, uint64_t second)
{
    if (kind == DW_RLE_base_addressx || kind == DW_RLE_startx_endx || kind == DW_RLE_startx_length)
        first = indexed_address(reader->unit, first);
    if (kind == DW_RLE_startx_endx)
        second = indexed_address(reader->unit, second);
    if (kind == DW_RLE_startx_length || kind == DW_RLE_start_length)
        second += first;

    if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx)
        set_base(reader, first);
    else if (kind == DW_RLE_offset_pair)
        add_relative_range(reader, first, second);
    else
        add_range(reader, first, second);
}

static void read_list(struct range_reader *reader, struct dwarf_file *file, uint64_t offset)
{
    while (offset < file->range_lists.left) {
        unsigned size = 0, kind = 0;
        Dwarf_Unsigned first = 0, second = 0;
        int result = dwarf_get_rnglist_rle(file->debug, 0, offset, file->range_lists.left, &size,
                                           &kind, &first, &second, &file->error);
        if (!dwarf_file_ok(file, result))
            break;
        if (kind == DW_RLE_end_of_list)
            return;
        apply_entry(reader, kind, first, second);
        offset += size;
    }
    dwarf_file_fail(file, "a range list has no end");
}

static uint64_t indexed_list(const struct unit *unit, const struct unit_root *root, uint64_t index)
{
    struct cursor offsets = root->die.file->range_lists;
    cursor_take(&offsets, root->ranges_base + index * unit->offset_size);
    uint64_t offset = cursor_number(&offsets, unit->offset_size);
    return offsets.failed ? UINT64_MAX : root->ranges_base + offset;
}

void unit_ranges(const struct unit *unit, const struct die *die, address_ranges *ranges)
{
    struct range_reader reader = {unit, ranges, unit->base_address};
    const struct unit_root *root = die->file == unit->root.die.file ? &unit->root : &unit->split;
    auto_attribute list = die_attribute(die, DW_AT_ranges);
    uint64_t value = die_attribute_number(&list);
    if (list.form == DW_FORM_rnglistx) {
        read_list(&reader, die->file, indexed_list(unit, root, value));
    } else if (list.raw && unit->version >= 5) {
        read_list(&reader, die->file, value);
    } else if (list.raw) {
        read_old_list(&reader, root->ranges_base + value);
    } else {
        auto_attribute start = die_attribute(die, DW_AT_low_pc);
        auto_attribute end = die_attribute(die, DW_AT_high_pc);
        uint64_t low = read_address(unit, &start);
        add_range(&reader, low,
                  is_address(&end) ? read_address(unit, &end) : low + die_attribute_number(&end));
    }
}

uint64_t unit_entry_address(const struct unit *unit, const struct die *die)
{
    auto_attribute entry = die_attribute(die, DW_AT_entry_pc);
    return read_address(unit, &entry);
}

static enum producer producer_of(const struct die *root)
{
    if (die_number(root, DW_AT_language) == DW_LANG_Mips_Assembler)
        return PRODUCER_ASSEMBLER;
    const char *producer = die_string(root, DW_AT_producer);
    if (producer && starts_with(producer, "GNU "))
        return PRODUCER_GCC;
    if (die_number(root, DW_AT_language) == DW_LANG_Go)
        return PRODUCER_GO;
    /* rustc calls itself "clang LLVM (rustc version ...)". */
    return producer && strstr(producer, "clang version") ? PRODUCER_CLANG : PRODUCER_OTHER;
}

/* gcc writes "GNU C17 12.2.0". */
static void read_producer(struct unit *unit, const struct die *root)
{
    unit->producer = producer_of(root);
    const char *version = unit->producer == PRODUCER_GCC
                              ? strchr(die_string(root, DW_AT_producer) + strlen("GNU "), ' ')
                              : NULL;
    unit->gcc_major = version ? (unsigned)strtoul(version, NULL, 10) : 0;
}

struct unit unit_from_root(struct die root, uint64_t end_offset, struct address_range code)
{
    struct unit unit = {
        .end_offset = end_offset,
        .root = {root, die_number(&root, DW_AT_rnglists_base)},
        .is_skeleton = die_has(&root, DW_AT_dwo_name) || die_has(&root, DW_AT_GNU_dwo_name),
        .is_partial = die_tag(&root) == DW_TAG_partial_unit,
        .code = code,
    };
    read_producer(&unit, &root);
    dwarf_get_version_of_die(root.raw, &unit.version, &unit.offset_size);
    auto_attribute base = die_attribute(&root, DW_AT_low_pc);
    unit.base_address = read_address(&unit, &base);
    return unit;
}

/* In DWARF 5 a split unit has one table of range lists, whose offsets follow its header. */
static uint64_t split_ranges_base(const struct unit *unit)
{
    enum { HEADER_BYTES = 12, WIDE_HEADER_BYTES = 20 };
    if (unit->version < 5)
        return die_number(&unit->root.die, DW_AT_GNU_ranges_base);
    return unit->offset_size == sizeof(uint32_t) ? HEADER_BYTES : WIDE_HEADER_BYTES;
}

void unit_attach_split(struct unit *unit, struct die root)
{
    unit->split = (struct unit_root){root, split_ranges_base(unit)};
    read_producer(unit, &root);
}

void unit_free(struct unit *unit)
{
    die_free(&unit->root.die);
    die_free(&unit->split.die);
}

const struct die *unit_contents(const struct unit *unit)
{
    return unit->split.die.raw ? &unit->split.die : &unit->root.die;
}
