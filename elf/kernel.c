#include "elf/kernel.h"

#include <errno.h>
#include <fcntl.h>

#include "base/cursor.h"
#include "base/number.h"
#include "base/prefix.h"

bool is_kernel_path(const char *path)
{
    return path && starts_with(path, KERNEL_FOLDER);
}

bool is_kernel_file(const struct elf_file *file)
{
    const struct elf_segment *code = elf_first_code_segment(file);
    return code && code->elf_address >= FIRST_KERNEL_ADDRESS;
}

bool is_kernel_image(const struct elf_file *file)
{
    GElf_Ehdr header;
    return is_kernel_file(file) && gelf_getehdr(file->elf, &header) && header.e_entry;
}

static const char *module_name_in(const char *path)
{
    return *path == '[' && !strchr(path, '/') ? path + 1 : basename(path);
}

static int canonical(char letter)
{
    return letter == '-' ? '_' : letter == '.' || letter == ']' ? '\0' : letter;
}

bool names_same_module(const char *path, const char *other)
{
    const char *a = module_name_in(path), *b = module_name_in(other);
    while (canonical(*a) && canonical(*a) == canonical(*b))
        a++, b++;
    return canonical(*a) == canonical(*b);
}

/* libelf reads notes only within an ELF file. */
static struct error *read_notes(int fd, const char *path, struct build_id *id)
{
    uint8_t bytes[4096];
    ssize_t size = pread(fd, bytes, sizeof bytes, 0);
    if (size < 0)
        return error_system(errno, "cannot read the notes of %s", path);
    for (struct cursor notes = cursor_over(bytes, (size_t)size); notes.left;) {
        uint64_t name_size = cursor_u32(&notes), value_size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_take(&notes, roundup(name_size, 4));
        const uint8_t *value = cursor_take(&notes, roundup(value_size, 4));
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
            !memcmp(name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU)) {
            *id = build_id_of(value, value_size);
            return NULL;
        }
    }
    return error_cure(error_new("%s has no build id", path), "Link it with --build-id.");
}

struct error *elf_file_from_kernel_notes(int fd, const char *path, uint16_t machine,
                                         struct elf_file **file)
{
    struct build_id id;
    TRY(read_notes(fd, path, &id));
    *file = NEW(struct elf_file);
    **file = (struct elf_file){string_copy(path), -1, .machine = machine, .build_id = id};
    vector_push(&(*file)->segments,
                {UNPLACED_CODE_START, 0, UNPLACED_CODE_END - UNPLACED_CODE_START, true});
    return NULL;
}

struct error *read_running_kernel_id(struct build_id *id)
{
    auto_close int fd = open(VMLINUX_NOTES, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? error_cure(error_system(errno, "cannot read " VMLINUX_NOTES), "Mount /sys.")
                  : read_notes(fd, "the running kernel", id);
}
