#include "elf/functions.h"

#include "base/number.h"

/* The layout that every linker writes: version 1, a 4-byte pointer to .eh_frame, a 4-byte count,
 * and sorted pairs of 4-byte offsets from the index's own start. */
struct unwind_header {
    uint8_t version, pointer_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
};

struct unwind_entry {
    int32_t function, frame;
};

enum { SIGNED_4 = 0x0b, UNSIGNED_4 = 0x03, FROM_DATA = 0x30, ENTRIES_AT_ONCE = 256 };

static bool read_index(const struct elf_file *file, uint64_t position, size_t size, void *bytes)
{
    if (position + size > file->unwind_index.size)
        return false;
    auto_error struct error *error =
        elf_file_read(file, saturating_add(file->unwind_index.file_offset, position), size, bytes);
    return !error;
}

static bool read_entries(const struct elf_file *file, uint64_t first, size_t count,
                         struct unwind_entry *entries)
{
    return read_index(file, sizeof(struct unwind_header) + first * sizeof *entries,
                      count * sizeof *entries, entries);
}

/* Narrows the range by one function's start. Returns whether that lies at or before the address. */
static bool narrow(const struct elf_file *file, struct unwind_entry entry, uint64_t elf_address,
                   struct elf_range *range)
{
    uint64_t start = file->unwind_index.elf_address + (uint64_t)entry.function;
    if (start <= elf_address)
        range->start = MAX(range->start, start);
    else
        range->end = MIN(range->end, start);
    return start <= elf_address;
}

bool elf_function_around(const struct elf_file *file, uint64_t elf_address, struct elf_range *range)
{
    const struct elf_segment *segment = elf_segment_at_address(file, elf_address);
    struct unwind_header header;
    if (!segment || !read_index(file, 0, sizeof header, &header) || header.version != 1 ||
        (header.pointer_encoding & 7) != UNSIGNED_4 || header.count_encoding != UNSIGNED_4 ||
        header.entry_encoding != (FROM_DATA | SIGNED_4))
        return false;
    struct elf_range found = {0, saturating_add(segment->elf_address, segment->size)};
    struct unwind_entry entries[ENTRIES_AT_ONCE];
    uint64_t low = 0, high = header.count;
    while (high - low > ENTRIES_AT_ONCE) {
        uint64_t middle = (low + high) / 2;
        if (!read_entries(file, middle, 1, entries))
            return false;
        if (narrow(file, entries[0], elf_address, &found))
            low = middle + 1;
        else
            high = middle;
    }
    if (!read_entries(file, low, high - low, entries))
        return false;
    for (uint64_t i = 0; i < high - low; i++)
        narrow(file, entries[i], elf_address, &found);
    if (!found.start || found.start < segment->elf_address)
        return false;
    *range = found;
    return true;
}
