#include "symbolmap/lto.h"

#include "base/search.h"

bool any_symbol_has(const struct symbolizer *symbolizer, const char *text)
{
    const struct elf_section *names = elf_image_section(symbolizer->image, ".strtab");
    if (!names && symbolizer->debug_image)
        names = elf_image_section(symbolizer->debug_image, ".strtab");
    return names && memmem(names->stored.next, names->stored.left, text, strlen(text));
}

static bool has_mark(const struct elf_image *image, const struct debug_info *info)
{
    struct elf_section *section = elf_image_section(image, ".debug_aranges");
    struct cursor tables = {0};
    if (section)
        error_free(elf_section_load(image, section, &tables));
    while (tables.left && !tables.failed) {
        uint64_t size = cursor_u32(&tables);
        bool is_wide = size == UINT32_MAX;
        struct cursor table = cursor_part(&tables, is_wide ? cursor_u64(&tables) : size);
        cursor_take(&table, sizeof(uint16_t)); /* its version */
        uint64_t offset = is_wide ? cursor_u64(&table) : cursor_u32(&table);
        size_t unit = count_up_to(info->units.items, info->units.count, end_offset, offset);
        if (!table.failed && unit < info->units.count &&
            info->units.items[unit].producer == PRODUCER_CLANG)
            return true;
    }
    return false;
}

/* ThinLTO renames the statics that other units come to use, and full LTO has one object file.
 * Rust's own library has renamed statics in any build. */
bool shows_thin_lto(const struct symbolizer *symbolizer)
{
    return any_symbol_has(symbolizer, ".llvm.");
}

bool shows_lto(const struct symbolizer *symbolizer)
{
    if (symbolizer->info &&
        has_mark(symbolizer->debug_image ?: symbolizer->image, symbolizer->info))
        return true;
    return (shows_thin_lto(symbolizer) || any_symbol_has(symbolizer, "ld-temp.o")) &&
           !any_symbol_has(symbolizer, "rust_eh_personality");
}
