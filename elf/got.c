#include "elf/got.h"

#include <gelf.h>

static void add_slots(Elf_Data *relocations, Elf_Data *symbols, struct table *slots)
{
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        GElf_Sym symbol;
        if ((type == R_X86_64_GLOB_DAT || type == R_AARCH64_GLOB_DAT) &&
            gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) &&
            symbol.st_shndx != SHN_UNDEF)
            *(struct got_slot *)table_insert(slots, &relocation.r_offset, NULL) =
                (struct got_slot){relocation.r_offset, symbol.st_value};
    }
}

struct table elf_got_slots(const struct elf_image *image)
{
    struct table slots = TABLE_OF(struct got_slot, elf_address);
    const struct elf_section *section = elf_image_section(image, ".rela.dyn");
    if (section)
        add_slots(
            elf_getdata(elf_getscn(image->elf, (size_t)(section - image->sections.items)), NULL),
            elf_getdata(elf_getscn(image->elf, section->link), NULL), &slots);
    return slots;
}
