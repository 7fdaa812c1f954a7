/* An open executable or shared library: its segments and its build id. The file is read, never
 * mapped, so one that shrinks meanwhile gives errors and no signal. */
#pragma once

#include <gelf.h>

#include "base/error.h"
#include "base/vector.h"
#include "elf/build_id.h"

struct elf_segment {
    uint64_t elf_address, file_offset;
    uint64_t size; /* in the file */
    bool executable;
};

struct elf_file {
    char *path; /* for messages; it may no longer lead to this file */
    int fd;
    Elf *elf;
    uint64_t size;
    uint16_t machine;                    /* EM_X86_64 and so on */
    struct build_id build_id;            /* from the note; elf_file_identity always has one */
    VECTOR(struct elf_segment) segments; /* the loadable ones */
    struct elf_segment unwind_index;     /* .eh_frame_hdr; size 0 if there is none */
    struct elf_segment first_note;
};

/* Refuses what is not a whole, 64-bit, little-endian, linked ELF file. */
MUST_CHECK struct error *elf_file_open(const char *path, struct elf_file **file);

/* The same for an open descriptor, which stays the caller's. */
MUST_CHECK struct error *elf_file_from_fd(int fd, const char *path, struct elf_file **file);

void elf_file_free(struct elf_file *file);
DEFINE_GUARD(struct elf_file *, elf_file_free)

/* The segment that holds the place, or NULL. Among segments that share bytes, code comes first. */
const struct elf_segment *elf_segment_at_offset(const struct elf_file *file, uint64_t file_offset);
const struct elf_segment *elf_segment_at_address(const struct elf_file *file, uint64_t elf_address);

static inline uint64_t elf_address_in(const struct elf_segment *segment, uint64_t file_offset)
{
    return segment->elf_address + (file_offset - segment->file_offset);
}

/* The first executable segment, or NULL. */
const struct elf_segment *elf_first_code_segment(const struct elf_file *file);

MUST_CHECK struct error *elf_file_read(const struct elf_file *file, uint64_t file_offset,
                                       size_t size, void *bytes);

/* The id that counts are kept under: the build id, or else a hash of the code, which stripping
 * leaves as it is. */
MUST_CHECK struct error *elf_file_identity(const struct elf_file *file, struct build_id *id);

/* That hash, whatever ids the file has. */
MUST_CHECK struct error *elf_file_code_hash(const struct elf_file *file, struct build_id *id);

/* Opens a regular file that is to be read as ELF, and links it if it is a kernel module. On
 * failure `fd` is -1. */
MUST_CHECK struct error *elf_open_descriptor(const char *path, int *fd);

/* The error for a file whose content is impossible; the text gives the cause. */
MUST_CHECK NEVER_NULL struct error *elf_damaged(const char *path, const char *format, ...)
    PRINTF_LIKE(2);
