/* An ELF file's segments, sections and symbols, and the names in it. DWARF is libdwarf's. */
#include "tests/fuzz/fuzzer.h"

#include <sys/mman.h>

#include "elf/symbols.h"
#include "symbolmap/symbol_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    auto_close int fd = memfd_create("fuzzed", 0);
    if (write(fd, bytes, size) != (ssize_t)size)
        abort();
    SCOPED(elf_file_free_guard) struct elf_file *file = NULL;
    SCOPED(elf_image_free_guard) struct elf_image *image = NULL;
    struct elf_symbols symbols = {0};
    if (!succeeded(elf_file_from_fd(fd, "fuzzed", &file)) ||
        !succeeded(elf_image_of(file, &image)) || !succeeded(elf_symbols_read(image, &symbols)))
        return 0;
    struct cursor content;
    vector_for_each (section, &image->sections)
        succeeded(elf_section_load(image, section, &content));

    struct functions functions = functions_of(NULL, &symbols);
    struct symbol_map map = symbol_map_of(&functions);
    vector_for_each (symbol, &symbols.functions) {
        struct function *function = function_at(&functions, symbol->elf_address, NULL);
        symbol_map_find(&map, symbol->name);
        if (function && function_starts_at(&functions, function, symbol->elf_address))
            symbol_map_target_name(&map, function, function);
    }
    symbol_map_free(&map);
    functions_free(&functions);
    elf_symbols_free(&symbols);
    return 0;
}
