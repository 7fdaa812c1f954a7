/* The functions of an ELF symbol table, by address. */
#pragma once

#include "elf/image.h"

struct elf_symbol {
    uint64_t elf_address, size;
    const char *name; /* within the image */
    uint32_t object;  /* numbers the object file of a local symbol, from 1; 0 for any other */
};

/* Zeroed symbols are empty. */
struct elf_symbols {
    VECTOR(struct elf_symbol) functions; /* at one address: global ones first, then by name */
    VECTOR(struct elf_symbol) labels;    /* global symbols without a type, in the same order */
    bool has_locals;                     /* false if stripping has left static functions out */
    bool has_flow_sensitive_mark;        /* clang's sign of flow-sensitive discriminators */
};

/* Reads .symtab or, without one, .dynsym. A file with neither has no symbols. */
MUST_CHECK struct error *elf_symbols_read(const struct elf_image *image,
                                          struct elf_symbols *symbols);

void elf_symbols_free(struct elf_symbols *symbols);

/* Restores the order after functions were added. */
void elf_symbols_sort(struct elf_symbols *symbols);

/* The first of the symbols that start nearest below or at the address, or NULL. `count`, which may
 * be NULL, is set to how many start there. */
const struct elf_symbol *elf_symbols_before(const struct elf_symbols *symbols, uint64_t elf_address,
                                            size_t *count);
