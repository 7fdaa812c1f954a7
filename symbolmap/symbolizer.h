/* Everything that gives names to one binary's addresses: its debug info, wherever that lies, its
 * symbols, its functions and its SymbolMap. */
#pragma once

#include "symbolmap/cfi.h"
#include "symbolmap/symbol_map.h"

struct symbolizer {
    const struct elf_file *binary;
    struct elf_image *image;
    struct elf_image *debug_image; /* NULL if the binary has its own debug info, or none */
    struct elf_symbols symbols;
    struct table cfi_entries; /* of struct cfi_entry */
    struct debug_info *info;  /* NULL if there is none */
    struct functions functions;
    struct symbol_map map;
    bool has_lto;
};

struct symbolizer_options {
    const char *debug_file;  /* NULL to search for it */
    bool symbols_are_enough; /* otherwise missing debug info is an error of code ENODATA */
};

/* `binary` must outlive the symbolizer. */
MUST_CHECK struct error *symbolizer_open(const struct elf_file *binary,
                                         struct symbolizer_options options,
                                         struct symbolizer **symbolizer);
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_GUARD(struct symbolizer *, symbolizer_free)

/* The unit that covers the address, or NULL. */
const struct unit *symbolizer_unit_at(struct symbolizer *symbolizer, uint64_t elf_address);

/* Debug info is read as it is needed, so damage shows late. Ask before using any answers. */
MUST_CHECK struct error *symbolizer_failure(struct symbolizer *symbolizer);
