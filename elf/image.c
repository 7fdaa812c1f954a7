#include "elf/image.h"

#include <endian.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/compression.h"
#include "base/prefix.h"

enum { COMPRESSED_BY_ZSTD = 2 }; /* ELFCOMPRESS_ZSTD, which older C libraries lack */

static bool has_old_compression(const char *name)
{
    return starts_with(name, ".zdebug_");
}

static void read_compression_header(struct elf_section *section)
{
    if (section->flags & SHF_COMPRESSED) {
        section->compression = cursor_u32(&section->stored);
        cursor_u32(&section->stored);
        section->size = cursor_u64(&section->stored);
        cursor_u64(&section->stored);
    } else if (has_old_compression(section->name)) {
        section->compression = ELFCOMPRESS_ZLIB;
        cursor_take(&section->stored, strlen("ZLIB"));
        section->size = be64toh(cursor_u64(&section->stored));
    }
}

static struct error *add_section(struct elf_image *image, Elf_Scn *handle, size_t names)
{
    GElf_Shdr header;
    if (!gelf_getshdr(handle, &header))
        return elf_damaged(image->path, "%s", elf_errmsg(-1));
    const char *name = elf_strptr(image->elf, names, header.sh_name);
    struct elf_section *section =
        vector_push(&image->sections, {name ? name : "", header.sh_link, header.sh_flags,
                                       header.sh_addr, header.sh_size});
    if (header.sh_type == SHT_NOBITS || !header.sh_size)
        return NULL;
    if (header.sh_offset > image->size || header.sh_size > image->size - header.sh_offset)
        return elf_damaged(image->path, "a section lies past its end");
    section->stored = cursor_over(image->bytes + header.sh_offset, header.sh_size);
    read_compression_header(section);
    if (header.sh_type == SHT_NOTE && !image->build_id.size)
        build_id_from_notes(elf_getdata(handle, NULL), &image->build_id);
    return NULL;
}

static struct error *read_sections(struct elf_image *image)
{
    elf_version(EV_CURRENT);
    image->elf = elf_memory((char *)image->bytes, image->size);
    GElf_Ehdr header;
    if (!image->elf || !gelf_getehdr(image->elf, &header) ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return error_new("%s: not a 64-bit little-endian ELF file", image->path);
    size_t names = 0;
    if (header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > image->size ||
        elf_getshdrstrndx(image->elf, &names))
        return elf_damaged(image->path, "the table of sections lies past its end");
    vector_push(&image->sections, {.name = ""});
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        TRY(add_section(image, section, names));
    return NULL;
}

struct error *elf_image_from_fd(int fd, const char *path, struct elf_image **image)
{
    struct stat status;
    if (fstat(fd, &status))
        return error_system(errno, "cannot open %s", path);
    if (!status.st_size)
        return error_new("%s: not an ELF file", path);
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return error_system(errno, "cannot read %s", path);
    SCOPED(elf_image_free_guard) struct elf_image *mapped = NEW(struct elf_image);
    *mapped = (struct elf_image){string_copy(path), bytes, (size_t)status.st_size};
    TRY(read_sections(mapped));
    *image = TAKE(mapped);
    return NULL;
}

struct error *elf_image_open(const char *path, struct elf_image **image)
{
    auto_close int fd = -1;
    TRY(elf_open_descriptor(path, &fd));
    return elf_image_from_fd(fd, path, image);
}

struct error *elf_image_of(const struct elf_file *file, struct elf_image **image)
{
    return elf_image_from_fd(file->fd, file->path, image);
}

void elf_image_free(struct elf_image *image)
{
    if (!image)
        return;
    vector_for_each (section, &image->sections)
        if (section->decompressed)
            munmap(section->decompressed, section->size);
    vector_free(&image->sections);
    elf_end(image->elf);
    munmap(image->bytes, image->size);
    free(image->path);
    free(image);
}

struct elf_section *elf_image_section(const struct elf_image *image, const char *name)
{
    struct elf_section *found = NULL;
    vector_for_each (section, &image->sections) {
        bool matches = has_old_compression(section->name) ? !strcmp(section->name + 2, name + 1)
                                                          : !strcmp(section->name, name);
        /* Of several, as in a .dwo with type units, the one for the code comes last. */
        if (matches && section->stored.left && section->size)
            found = section;
    }
    return found;
}

static bool decompress(const struct elf_section *section, uint8_t *plain)
{
    const struct cursor *stored = &section->stored;
    if (section->compression == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(plain, section->size, stored->next, stored->left) == section->size;
    return section->compression == ELFCOMPRESS_ZLIB && zlib_unpack(*stored, plain, section->size);
}

static struct error *load_compressed(const struct elf_image *image, struct elf_section *section)
{
    if (section->size > ELF_MAX_SECTION_BYTES)
        return error_new("%s: %s would grow past the limit of 16 GiB", image->path, section->name);
    uint8_t *plain = mmap(NULL, section->size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (plain == MAP_FAILED)
        return error_system(errno, "%s: cannot decompress %s", image->path, section->name);
    madvise(plain, section->size, MADV_HUGEPAGE);
    if (!decompress(section, plain)) {
        munmap(plain, section->size);
        return elf_damaged(image->path, "%s does not decompress", section->name);
    }
    section->decompressed = plain;
    /* The compressed bytes are done with. Other pages of the file come back when they are used. */
    madvise(image->bytes, image->size, MADV_DONTNEED);
    return NULL;
}

struct error *elf_section_load(const struct elf_image *image, struct elf_section *section,
                               struct cursor *content)
{
    if (section->compression && !section->decompressed)
        TRY(load_compressed(image, section));
    *content =
        section->compression ? cursor_over(section->decompressed, section->size) : section->stored;
    return NULL;
}
