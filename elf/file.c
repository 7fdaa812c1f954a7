#include "elf/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/number.h"
#include "base/regular_file.h"
#include "elf/module.h"

enum { MAX_SEGMENTS = 4096, MAX_NOTE_BYTES = 65536 };

struct error *elf_damaged(const char *path, const char *format, ...)
{
    auto_free char *cause = FORMATTED(format);
    return error_cure(error_new("%s: the ELF file is truncated or damaged: %s", path, cause),
                      "Copy or build it again.");
}

static struct error *truncated(const struct elf_file *file, uint64_t needed)
{
    return elf_damaged(file->path, "it has %" PRIu64 " bytes and needs %" PRIu64, file->size,
                       needed);
}

static struct error *not_regular(const char *path)
{
    return error_cure(error_new("%s: not a regular file", path),
                      "Name the compiled program or library.");
}

static struct error *check_extent(const struct elf_file *file, uint64_t file_offset, uint64_t size)
{
    uint64_t end = saturating_add(file_offset, size);
    return size && end > file->size ? truncated(file, end) : NULL;
}

struct error *elf_file_read(const struct elf_file *file, uint64_t file_offset, size_t size,
                            void *bytes)
{
    TRY(check_extent(file, file_offset, size));
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(file->fd, (char *)bytes + done, size - done, (off_t)(file_offset + done));
        if (got < 0)
            return error_system(errno, "cannot read %s", file->path);
        if (!got)
            return elf_damaged(file->path, "it shrank while it was read");
        done += (size_t)got;
    }
    return NULL;
}

static struct error *read_header(struct elf_file *file)
{
    Elf64_Ehdr header = {0};
    TRY(elf_file_read(file, 0, MIN(sizeof header, file->size), &header));
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return error_cure(error_new("%s: not an ELF file", file->path),
                          "Name the compiled program or library itself, not a script.");
    TRY(check_extent(file, 0, sizeof header));
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return error_cure(error_new("%s: not a 64-bit little-endian ELF file", file->path),
                          "Build it for x86-64 or arm64.");
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return error_cure(error_new("%s: not an executable or shared library", file->path),
                          "Name the linked program, not an object or core file.");
    file->machine = header.e_machine;
    TRY(check_extent(file, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize));
    return check_extent(file, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize);
}

static void find_build_id(struct elf_file *file, const GElf_Phdr *notes)
{
    Elf_Data *data = elf_getdata_rawchunk(file->elf, (int64_t)notes->p_offset, notes->p_filesz,
                                          notes->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    build_id_from_notes(data, &file->build_id);
}

static struct error *read_segments(struct elf_file *file)
{
    size_t count = 0;
    if (elf_getphdrnum(file->elf, &count))
        return elf_damaged(file->path, "%s", elf_errmsg(-1));
    if (count > MAX_SEGMENTS)
        return elf_damaged(file->path, "it has more than 4096 segments");
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(file->elf, (int)i, &header))
            return elf_damaged(file->path, "%s", elf_errmsg(-1));
        struct elf_segment segment = {header.p_vaddr, header.p_offset, header.p_filesz,
                                      header.p_flags & PF_X};
        if (header.p_type == PT_LOAD)
            vector_push(&file->segments, segment);
        else if (header.p_type == PT_GNU_EH_FRAME)
            file->unwind_index = segment;
        else if (header.p_type == PT_NOTE && !file->build_id.size &&
                 header.p_filesz <= MAX_NOTE_BYTES)
            find_build_id(file, &header);
        if (header.p_type == PT_NOTE && !file->first_note.size)
            file->first_note = segment;
    }
    return NULL;
}

struct error *elf_file_from_fd(int fd, const char *path, struct elf_file **file)
{
    SCOPED(elf_file_free_guard) struct elf_file *opened = NEW(struct elf_file);
    opened->path = string_copy(path);
    opened->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    struct stat status;
    if (opened->fd < 0 || fstat(opened->fd, &status))
        return error_system(errno, "cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return not_regular(path);
    opened->size = (uint64_t)status.st_size;
    TRY(read_header(opened));
    elf_version(EV_CURRENT);
    if (!(opened->elf = elf_begin(opened->fd, ELF_C_READ, NULL)))
        return elf_damaged(opened->path, "%s", elf_errmsg(-1));
    TRY(read_segments(opened));
    *file = TAKE(opened);
    return NULL;
}

struct error *elf_open_descriptor(const char *path, int *fd)
{
    auto_close int opened = open_regular_file(path);
    *fd = -1;
    if (opened >= 0) {
        TRY(elf_link_if_module(&opened, path));
        *fd = take_fd(&opened);
        return NULL;
    }
    if (errno == ENOSYS)
        return error_cure(error_new("cannot open %s: /proc is not mounted", path), "Mount it.");
    return errno == ENOEXEC ? not_regular(path) : error_system(errno, "cannot open %s", path);
}

struct error *elf_file_open(const char *path, struct elf_file **file)
{
    auto_close int fd = -1;
    TRY(elf_open_descriptor(path, &fd));
    return elf_file_from_fd(fd, path, file);
}

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    close_guard(&file->fd);
    vector_free(&file->segments);
    free(file->path);
    free(file);
}

static const struct elf_segment *find_segment(const struct elf_file *file, uint64_t place,
                                              bool by_offset)
{
    const struct elf_segment *found = NULL;
    vector_for_each (segment, &file->segments) {
        uint64_t start = by_offset ? segment->file_offset : segment->elf_address;
        if (place >= start && place - start < segment->size && (!found || segment->executable))
            found = segment;
    }
    return found;
}

const struct elf_segment *elf_segment_at_offset(const struct elf_file *file, uint64_t file_offset)
{
    return find_segment(file, file_offset, true);
}

const struct elf_segment *elf_segment_at_address(const struct elf_file *file, uint64_t elf_address)
{
    return find_segment(file, elf_address, false);
}

const struct elf_segment *elf_first_code_segment(const struct elf_file *file)
{
    vector_for_each (segment, &file->segments)
        if (segment->executable)
            return segment;
    return NULL;
}

/* Go's linker puts the section headers, which stripping rewrites, into the segment of code. Its own
 * id is in the only note that has a program header. */
static bool read_go_identity(const struct elf_file *file, struct build_id *id)
{
    enum { NT_GO_BUILD_ID = 4 };
    struct {
        Elf64_Nhdr header;
        char name[4], text[256];
    } note = {0};
    size_t size = MIN(file->first_note.size, sizeof note);
    auto_error struct error *error =
        size ? elf_file_read(file, file->first_note.file_offset, size, &note) : NULL;
    if (error || note.header.n_type != NT_GO_BUILD_ID ||
        memcmp(note.name, "Go\0", sizeof note.name) != 0 ||
        !memchr(note.text, '/', sizeof note.text)) /* as in all ids that `go build` computes */
        return false;
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash,
                             XXH3_128bits(note.text, MIN(note.header.n_descsz, sizeof note.text)));
    *id = (struct build_id){.size = sizeof hash};
    memcpy(id->bytes, &hash, sizeof hash);
    return true;
}

struct error *elf_file_identity(const struct elf_file *file, struct build_id *id)
{
    if (file->build_id.size) {
        *id = file->build_id;
        return NULL;
    }
    return read_go_identity(file, id) ? NULL : elf_file_code_hash(file, id);
}

struct error *elf_file_code_hash(const struct elf_file *file, struct build_id *id)
{
    XXH3_state_t state;
    XXH3_128bits_reset(&state);
    uint64_t hashed = 0;
    vector_for_each (segment, &file->segments) {
        if (!segment->executable)
            continue;
        if ((hashed = saturating_add(hashed, segment->size)) > file->size)
            return truncated(file, hashed);
        /* Stripping rewrites the ELF header, which may share a segment with code. */
        uint64_t end = saturating_add(segment->file_offset, segment->size);
        uint8_t piece[65536];
        for (uint64_t at = MAX(segment->file_offset, sizeof(Elf64_Ehdr)); at < end;
             at += sizeof piece) {
            size_t size = MIN(sizeof piece, end - at);
            TRY(elf_file_read(file, at, size, piece));
            XXH3_128bits_update(&state, piece, size);
        }
    }
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(&state));
    *id = (struct build_id){.size = sizeof hash};
    memcpy(id->bytes, &hash, sizeof hash);
    return NULL;
}
