/* The files whose code ticks have met, by the numbers that the kernel programs gave them. */
#pragma once

#include <sys/stat.h>

#include "collect/channels.h"
#include "elf/file.h"

struct code_file {
    uint32_t number;
    struct file_key key;
    bool is_executable;   /* some process's main one */
    bool is_refused;      /* not an ELF file that can be read */
    struct elf_file *elf; /* NULL until it has been supplied */
    struct build_id identity;
    struct stat status; /* when it was supplied */
    uid_t path_viewer;  /* for the daemon: who may see the path that it was supplied with */
    uint64_t last_used_ns;
};

/* Nothing is read of such a file but its build id. */
static inline bool code_file_is_kernels(const struct code_file *file)
{
    return file && file->key.device == KERNEL_DEVICE;
}

struct code_files {
    const struct shared_arrays *arrays;
    struct table by_number;
};

/* Also makes the kernel forget the files that an earlier collector knew. */
void code_files_init(struct code_files *files, const struct shared_arrays *arrays);
void code_files_free(struct code_files *files);

/* NULL if there is none. Valid until a file is added or expires. */
struct code_file *code_files_find(const struct code_files *files, uint32_t number);

/* Takes note of a request. Returns whether the file is still needed. */
bool code_files_note(struct code_files *files, const struct file_request *request);

/* Takes the file in, if the kernel confirms that it is the one that ticks saw under this number.
 * The descriptor stays the caller's. */
void code_files_supply(struct code_files *files, uint32_t number, int fd, const char *path,
                       uid_t path_viewer);

/* Whether the file is as it was when supplied. Ask after reading from it. */
bool code_file_is_unchanged(const struct code_file *file);

/* Closes and forgets the files that were last used before the time, on the monotonic clock. */
void code_files_expire(struct code_files *files, uint64_t before_ns);
