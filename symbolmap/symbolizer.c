#include "symbolmap/symbolizer.h"

#include <errno.h>

#include "base/number.h"
#include "symbolmap/debug_file.h"
#include "symbolmap/lto.h"

/* Sections are asked too, since a segment of code may start at address 0, which is also where
 * linkers point the debug info of what they have discarded. */
static struct address_range code_extent(const struct symbolizer *symbolizer,
                                        const struct elf_image *debug)
{
    struct address_range code = {UINT64_MAX, 0};
    vector_for_each (section, &debug->sections) {
        const struct elf_segment *segment =
            elf_segment_at_address(symbolizer->binary, section->elf_address);
        if (section->flags & SHF_EXECINSTR && segment && segment->executable &&
            segment->size <= symbolizer->binary->size) {
            code.low = MIN(code.low, section->elf_address);
            code.high = MAX(code.high, saturating_add(segment->elf_address, segment->size));
        }
    }
    return code;
}

static struct error *open_debug_info(struct symbolizer *symbolizer, const char *debug_file)
{
    TRY(debug_file_find(symbolizer->binary, symbolizer->image, debug_file,
                        &symbolizer->debug_image));
    const struct elf_image *debug =
        symbolizer->debug_image ? symbolizer->debug_image : symbolizer->image;
    return debug_info_open(debug, symbolizer->binary->path, code_extent(symbolizer, debug),
                           &symbolizer->info);
}

struct error *symbolizer_open(const struct elf_file *binary, struct symbolizer_options options,
                              struct symbolizer **symbolizer)
{
    SCOPED(symbolizer_free_guard) struct symbolizer *opened = NEW(struct symbolizer);
    opened->binary = binary;
    TRY(elf_image_of(binary, &opened->image));
    auto_error struct error *error = open_debug_info(opened, options.debug_file);
    if (error && !(error->code == ENODATA && options.symbols_are_enough))
        return TAKE(error);
    bool debug_has_symbols =
        opened->debug_image && elf_image_section(opened->debug_image, ".symtab");
    TRY(elf_symbols_read(debug_has_symbols ? opened->debug_image : opened->image,
                         &opened->symbols));
    opened->cfi_entries = cfi_take_entries(&opened->symbols);
    opened->functions = functions_of(opened->info, &opened->symbols);
    if (opened->info && !opened->symbols.has_locals)
        functions_add_symbols(&opened->functions, &opened->symbols);
    opened->map = symbol_map_of(&opened->functions);
    opened->has_lto = shows_lto(opened);
    TRY(symbolizer_failure(opened));
    *symbolizer = TAKE(opened);
    return NULL;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    symbol_map_free(&symbolizer->map);
    functions_free(&symbolizer->functions);
    debug_info_free(symbolizer->info);
    table_free(&symbolizer->cfi_entries);
    elf_symbols_free(&symbolizer->symbols);
    elf_image_free(symbolizer->debug_image);
    elf_image_free(symbolizer->image);
    free(symbolizer);
}

const struct unit *symbolizer_unit_at(struct symbolizer *symbolizer, uint64_t elf_address)
{
    struct debug_info *info = symbolizer->info;
    const struct owned_range *found =
        info ? range_map_find(&info->unit_numbers, elf_address) : NULL;
    return found ? debug_info_unit(info, found->owner) : NULL;
}

struct error *symbolizer_failure(struct symbolizer *symbolizer)
{
    return symbolizer->info ? TAKE(symbolizer->info->failure) : NULL;
}
