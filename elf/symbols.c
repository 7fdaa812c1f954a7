#include "elf/symbols.h"

#include "base/search.h"

static int compare_symbols(const void *left, const void *right)
{
    const struct elf_symbol *a = left, *b = right;
    if (a->elf_address != b->elf_address)
        return ORDER(a->elf_address, b->elf_address);
    return a->object != b->object ? ORDER(a->object, b->object) : strcmp(a->name, b->name);
}

void elf_symbols_free(struct elf_symbols *symbols)
{
    vector_free(&symbols->functions);
    vector_free(&symbols->labels);
}

void elf_symbols_sort(struct elf_symbols *symbols)
{
    vector_sort(&symbols->functions, compare_symbols);
}

static bool is_code(const struct elf_image *image, const Elf64_Sym *symbol)
{
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
        return true;
    /* Clang gives no type to the parts that it splits off a function. */
    return ELF64_ST_TYPE(symbol->st_info) == STT_NOTYPE && symbol->st_size &&
           symbol->st_shndx < image->sections.count &&
           image->sections.items[symbol->st_shndx].flags & SHF_EXECINSTR;
}

static void add_symbols(const struct elf_image *image, struct cursor table, struct cursor names,
                        struct elf_symbols *symbols)
{
    uint32_t object = 1;
    for (const uint8_t *entry; (entry = cursor_take(&table, sizeof(Elf64_Sym)));) {
        Elf64_Sym symbol;
        memcpy(&symbol, entry, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FILE)
            object++;
        if (symbol.st_name >= names.left)
            continue;
        const char *name = (const char *)names.next + symbol.st_name;
        bool is_local = ELF64_ST_BIND(symbol.st_info) == STB_LOCAL;
        if (!is_local && ELF64_ST_TYPE(symbol.st_info) == STT_NOTYPE && symbol.st_value)
            vector_push(&symbols->labels, {symbol.st_value, symbol.st_size, name});
        if (symbol.st_shndx == SHN_UNDEF)
            continue;
        if (is_code(image, &symbol) && *name && symbol.st_value) {
            vector_push(&symbols->functions,
                        {symbol.st_value, symbol.st_size, name, is_local ? object : 0});
            symbols->has_locals |= is_local && object > 1;
        } else if (!strcmp(name, "__llvm_fs_discriminator__")) {
            symbols->has_flow_sensitive_mark = true;
        }
    }
}

struct error *elf_symbols_read(const struct elf_image *image, struct elf_symbols *symbols)
{
    struct elf_section *section = elf_image_section(image, ".symtab");
    if (!section && !(section = elf_image_section(image, ".dynsym")))
        return NULL;
    struct cursor table = {0}, names = {0};
    TRY(elf_section_load(image, section, &table));
    if (section->link < image->sections.count)
        TRY(elf_section_load(image, &image->sections.items[section->link], &names));
    if (!names.left || names.next[names.left - 1])
        return elf_damaged(image->path, "the names of its symbols have no end");
    add_symbols(image, table, names, symbols);
    elf_symbols_sort(symbols);
    vector_sort(&symbols->labels, compare_symbols);
    return NULL;
}

const struct elf_symbol *elf_symbols_before(const struct elf_symbols *symbols, uint64_t elf_address,
                                            size_t *count)
{
    const struct elf_symbol *all = symbols->functions.items;
    size_t end = count_up_to(all, symbols->functions.count, elf_address, elf_address);
    size_t first = end ? first_from(all, end, elf_address, all[end - 1].elf_address) : 0;
    if (count)
        *count = end - first;
    return end ? &all[first] : NULL;
}
