#include "elf/module.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/number.h"
#include "base/prefix.h"
#include "elf/image.h"

/* What the module does not define lies below it, near enough for any branch. */
#define MODULE_START UINT64_C(0xffffffffc0000000)
#define IMPORTS_START (MODULE_START - (64 << 20))
#define MOST_LINKED_BYTES (UINT64_C(1) << 30)

enum { PAGE_BYTES = 4096, IMPORT_BYTES = 16, SEGMENT_COUNT = 3 };

/* The file has its parts in this order. Each that is loaded lies at MODULE_START plus its distance
 * from the first. */
enum part { PART_CODE, PART_DATA, PART_UNLOADED, PART_COUNT };

struct linker {
    struct elf_image *image;
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENT_COUNT]; /* the first two parts, and the note of the build id */
    VECTOR(Elf64_Shdr) sections;
    struct buffer file;
    bool keeps_exit; /* a kernel that cannot unload frees that code with what starts the module */
};

static void linker_free(struct linker *linker)
{
    elf_image_free(linker->image);
    vector_free(&linker->sections);
    vector_free(&linker->file);
}

static enum part part_of(const struct linker *linker, const struct elf_section *section)
{
    bool is_freed = starts_with(section->name, ".init") ||
                    (!linker->keeps_exit && starts_with(section->name, ".exit"));
    return !(section->flags & SHF_ALLOC)                 ? PART_UNLOADED
           : section->flags & SHF_EXECINSTR && !is_freed ? PART_CODE
                                                         : PART_DATA;
}

static struct error *pad_to(struct linker *linker, uint64_t size)
{
    if (size > MOST_LINKED_BYTES)
        return error_new("%s: the module is larger than the limit of 1 GiB", linker->image->path);
    size_t more = size - linker->file.count;
    vector_reserve(&linker->file, more + 1);
    memset(linker->file.items + linker->file.count, 0, more);
    linker->file.count = size;
    return NULL;
}

static struct error *place_section(struct linker *linker, size_t number)
{
    struct elf_section *section = &linker->image->sections.items[number];
    Elf64_Shdr *placed = &linker->sections.items[number];
    if (placed->sh_type == SHT_RELA)
        return NULL;
    uint64_t alignment = MIN(MAX(placed->sh_addralign, 1), MOST_LINKED_BYTES);
    uint64_t start = roundup(linker->file.count, alignment);
    TRY(pad_to(linker, saturating_add(start, section->size)));
    struct cursor content;
    TRY(elf_section_load(linker->image, section, &content));
    if (content.left)
        memcpy(linker->file.items + start, content.next, MIN(content.left, section->size));
    placed->sh_offset = start;
    placed->sh_size = section->size;
    placed->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    placed->sh_addr = section->flags & SHF_ALLOC ? MODULE_START + start - PAGE_BYTES : 0;
    return NULL;
}

static Elf64_Phdr segment_over(uint32_t type, uint32_t flags, uint64_t start, uint64_t size)
{
    uint64_t address = MODULE_START + start - PAGE_BYTES;
    return (Elf64_Phdr){type, flags, start, address, address, size, size, 4};
}

static struct error *lay_out(struct linker *linker)
{
    for (enum part part = 0; part < PART_COUNT; part++) {
        TRY(pad_to(linker, roundup(linker->file.count + 1, PAGE_BYTES)));
        uint64_t start = linker->file.count;
        for (size_t i = 1; i < linker->sections.count; i++)
            if (part_of(linker, &linker->image->sections.items[i]) == part)
                TRY(place_section(linker, i));
        if (part != PART_UNLOADED)
            linker->segments[part] = segment_over(PT_LOAD, part == PART_CODE ? PF_R | PF_X : PF_R,
                                                  start, linker->file.count - start);
    }
    const struct elf_section *id = elf_image_section(linker->image, ".note.gnu.build-id");
    if (id)
        linker->segments[SEGMENT_COUNT - 1] = segment_over(
            PT_NOTE, PF_R, linker->sections.items[id - linker->image->sections.items].sh_offset,
            id->size);
    return NULL;
}

static void place_symbols(struct linker *linker, const Elf64_Shdr *table)
{
    for (uint64_t i = 1; i < table->sh_size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        uint8_t *stored = linker->file.items + table->sh_offset + i * sizeof symbol;
        memcpy(&symbol, stored, sizeof symbol);
        if (symbol.st_shndx == SHN_UNDEF)
            symbol.st_value = IMPORTS_START + i * IMPORT_BYTES;
        else if (symbol.st_shndx < linker->sections.count)
            symbol.st_value += linker->sections.items[symbol.st_shndx].sh_addr;
        memcpy(stored, &symbol, sizeof symbol);
    }
}

/* Those that debug info, branches and jump tables need. The code is never run. */
static const struct relocation_kind {
    uint16_t machine;
    uint32_t type;
    uint8_t bits, shift;
    bool is_relative;
} relocation_kinds[] = {
    {EM_X86_64, R_X86_64_64, 64},
    {EM_X86_64, R_X86_64_32, 32},
    {EM_X86_64, R_X86_64_32S, 32},
    {EM_X86_64, R_X86_64_PC32, 32, 0, true},
    {EM_X86_64, R_X86_64_PLT32, 32, 0, true},
    {EM_AARCH64, R_AARCH64_ABS64, 64},
    {EM_AARCH64, R_AARCH64_ABS32, 32},
    {EM_AARCH64, R_AARCH64_PREL32, 32, 0, true},
    {EM_AARCH64, R_AARCH64_CALL26, 26, 2, true},
    {EM_AARCH64, R_AARCH64_JUMP26, 26, 2, true},
};

static const struct relocation_kind *kind_of(uint16_t machine, uint64_t type)
{
    for (size_t i = 0; i < ARRAY_SIZE(relocation_kinds); i++)
        if (relocation_kinds[i].machine == machine && relocation_kinds[i].type == type)
            return &relocation_kinds[i];
    return NULL;
}

/* False if it points outside its sections. */
static bool relocate(struct linker *linker, const Elf64_Shdr *target, const Elf64_Shdr *symbols,
                     Elf64_Rela relocation)
{
    const struct relocation_kind *kind =
        kind_of(linker->header.e_machine, ELF64_R_TYPE(relocation.r_info));
    if (!kind)
        return true;
    size_t size = roundup(kind->bits, 32U) / 8;
    Elf64_Sym symbol;
    if (saturating_add(relocation.r_offset, size) > target->sh_size ||
        ELF64_R_SYM(relocation.r_info) >= symbols->sh_size / sizeof symbol)
        return false;
    memcpy(&symbol,
           linker->file.items + symbols->sh_offset + ELF64_R_SYM(relocation.r_info) * sizeof symbol,
           sizeof symbol);
    uint64_t value = symbol.st_value + (uint64_t)relocation.r_addend -
                     (kind->is_relative ? target->sh_addr + relocation.r_offset : 0);
    uint64_t word = 0, mask = UINT64_MAX >> (64 - kind->bits);
    uint8_t *place = linker->file.items + target->sh_offset + relocation.r_offset;
    memcpy(&word, place, size);
    word = (word & ~mask) | (value >> kind->shift & mask);
    memcpy(place, &word, size);
    return true;
}

static const Elf64_Shdr *placed_section(const struct linker *linker, uint32_t number)
{
    return number < linker->sections.count && linker->sections.items[number].sh_type != SHT_RELA
               ? &linker->sections.items[number]
               : NULL;
}

static struct error *apply_relocations(struct linker *linker, size_t number)
{
    const Elf64_Shdr *list = &linker->sections.items[number];
    const Elf64_Shdr *target = placed_section(linker, list->sh_info);
    const Elf64_Shdr *symbols = placed_section(linker, list->sh_link);
    struct cursor stored = linker->image->sections.items[number].stored;
    while (stored.left) {
        Elf64_Rela relocation = {.r_offset = cursor_u64(&stored)};
        relocation.r_info = cursor_u64(&stored);
        relocation.r_addend = (int64_t)cursor_u64(&stored);
        if (!target || !symbols || !relocate(linker, target, symbols, relocation))
            return elf_damaged(linker->image->path, "a relocation lies outside its sections");
    }
    return NULL;
}

static struct error *add_headers(struct linker *linker)
{
    vector_for_each (section, &linker->sections)
        if (section->sh_type == SHT_RELA)
            *section = (Elf64_Shdr){0};
    TRY(pad_to(linker, roundup(linker->file.count, sizeof(uint64_t))));
    Elf64_Ehdr *header = &linker->header;
    header->e_type = ET_DYN;
    header->e_entry = 0;
    header->e_phoff = sizeof *header;
    header->e_phnum = SEGMENT_COUNT;
    header->e_phentsize = sizeof(Elf64_Phdr);
    header->e_shoff = linker->file.count;
    buffer_append(&linker->file, linker->sections.items,
                  linker->sections.count * sizeof(Elf64_Shdr));
    memcpy(linker->file.items, header, sizeof *header);
    memcpy(linker->file.items + sizeof *header, linker->segments, sizeof linker->segments);
    return NULL;
}

static struct error *link_module(struct linker *linker)
{
    vector_push(&linker->sections, {0});
    for (size_t i = 1; i < linker->image->sections.count; i++)
        gelf_getshdr(elf_getscn(linker->image->elf, i), vector_push(&linker->sections, {0}));
    const struct elf_section *info = elf_image_section(linker->image, ".modinfo");
    linker->keeps_exit =
        !info || memmem(info->stored.next, info->stored.left, "mod_unload", strlen("mod_unload"));
    TRY(lay_out(linker));
    vector_for_each (section, &linker->sections)
        if (section->sh_type == SHT_SYMTAB)
            place_symbols(linker, section);
    for (size_t i = 1; i < linker->sections.count; i++)
        if (linker->sections.items[i].sh_type == SHT_RELA)
            TRY(apply_relocations(linker, i));
    return add_headers(linker);
}

static bool is_module(const struct elf_image *image)
{
    vector_for_each (section, &image->sections)
        if (!strcmp(section->name, ".gnu.linkonce.this_module"))
            return true;
    return false;
}

/* The owner decides which further files its debug info may name. Only root can give it away. */
static struct error *replace_file(int *fd, const char *path, const struct buffer *file)
{
    struct stat status;
    auto_close int linked = memfd_create("module", MFD_CLOEXEC);
    if (linked < 0 || fstat(*fd, &status) ||
        write(linked, file->items, file->count) != (ssize_t)file->count ||
        fchmod(linked, status.st_mode & ACCESSPERMS) ||
        (!geteuid() && fchown(linked, status.st_uid, status.st_gid)))
        return error_system(errno, "cannot hold %s in memory", path);
    close(*fd);
    *fd = take_fd(&linked);
    return NULL;
}

struct error *elf_link_if_module(int *fd, const char *path)
{
    SCOPED(linker_free) struct linker linker = {0};
    if (pread(*fd, &linker.header, sizeof linker.header, 0) != sizeof linker.header ||
        memcmp(linker.header.e_ident, ELFMAG, SELFMAG) != 0 || linker.header.e_type != ET_REL)
        return NULL;
    TRY(elf_image_from_fd(*fd, path, &linker.image));
    if (!is_module(linker.image))
        return NULL;
    TRY(link_module(&linker));
    return replace_file(fd, path, &linker.file);
}
