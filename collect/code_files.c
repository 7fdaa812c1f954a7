#include "collect/code_files.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "base/number.h"
#include "elf/kernel.h"

/* File times move in steps of the kernel's tick. A file changed within the last step could change
 * again and keep its key, so it is left until the next request. */
#define SETTLING_NS (12 * MILLISECOND)

/* A file with no build id is known by a hash of its code, and a sparse one can claim terabytes. */
enum { MAX_HASHED_BYTES = 256 << 20 };

/* Searching takes about 0.2 ms for each MiB. */
enum { MAX_SEARCHED_BYTES = 512 << 20 };

static int table_fd(const struct code_files *files)
{
    return files->arrays->channels.fds[CHANNEL_FILES];
}

void code_files_init(struct code_files *files, const struct shared_arrays *arrays)
{
    *files = (struct code_files){arrays, TABLE_OF(struct code_file, number)};
    struct file_key key;
    while (!bpf_map_get_next_key(table_fd(files), NULL, &key) &&
           !bpf_map_delete_elem(table_fd(files), &key))
        continue;
}

void code_files_free(struct code_files *files)
{
    table_for_each (struct code_file, file, &files->by_number)
        elf_file_free(file->elf);
    table_free(&files->by_number);
}

struct code_file *code_files_find(const struct code_files *files, uint32_t number)
{
    return table_find(&files->by_number, &number);
}

bool code_files_note(struct code_files *files, const struct file_request *request)
{
    struct code_file *file = table_insert(&files->by_number, &request->file, NULL);
    file->key = request->key;
    file->is_executable |= request->is_executable;
    file->last_used_ns = clock_ns(CLOCK_MONOTONIC);
    return !file->elf && !file->is_refused;
}

/* Maps the file, without touching it, and has the kernel read its key as a tick would. */
static bool has_key(const struct shared_arrays *arrays, int fd, const struct file_key *expected)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    arrays->controls->identify_address = (uintptr_t)page;
    struct bpf_test_run_opts run = {.sz = sizeof run};
    bool found =
        !bpf_prog_test_run_opts(arrays->channels.fds[CHANNEL_IDENTIFY], &run) && run.retval;
    munmap(page, 1);
    struct file_key key = arrays->controls->identified;
    return found && !memcmp(&key, expected, sizeof key);
}

static bool has_settled(const struct file_key *key)
{
    uint64_t changed_ns = (uint64_t)key->changed_seconds * SECOND + key->changed_ns;
    return clock_ns(CLOCK_REALTIME) - changed_ns >= SETTLING_NS;
}

static uint64_t code_bytes(const struct elf_file *elf)
{
    uint64_t bytes = 0;
    vector_for_each (segment, &elf->segments)
        bytes = saturating_add(bytes, segment->executable ? segment->size : 0);
    return bytes;
}

/* The dynamic linker or a static program: the first code that runs in a process. */
static bool starts_processes(const struct elf_file *elf)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf->elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return false;
    return gelf_getehdr(elf->elf, &header) && header.e_entry;
}

/* Code that cannot be searched may hold anything. */
static bool may_move_thread_base(const struct elf_file *elf)
{
    enum {
        STEP_BYTES = 64 << 10,
        READ_BYTES = STEP_BYTES + 16
    }; /* reads overlap by an instruction */
    const struct arch *arch = arch_native();
    if (code_bytes(elf) > MAX_SEARCHED_BYTES)
        return true;
    if (arch->programs_set_thread_base && starts_processes(elf))
        return false;
    auto_free uint8_t *code = memory_new(READ_BYTES, 1);
    vector_for_each (segment, &elf->segments) {
        for (uint64_t at = 0; segment->executable && at < segment->size; at += STEP_BYTES) {
            size_t size = MIN(segment->size - at, READ_BYTES);
            auto_error struct error *error =
                elf_file_read(elf, segment->file_offset + at, size, code);
            if (error || arch->may_move_thread_base(code, size))
                return true;
        }
    }
    return false;
}

static struct error *read_file(struct code_file *file, int fd, const char *path)
{
    SCOPED(elf_file_free_guard) struct elf_file *elf = NULL;
    TRY(elf_file_from_fd(fd, path, &elf));
    if (!elf_first_code_segment(elf))
        return error_new("%s: no code", path);
    if (!elf->build_id.size && code_bytes(elf) > MAX_HASHED_BYTES)
        return error_new("%s: too much code to hash", path);
    TRY(elf_file_identity(elf, &file->identity));
    file->elf = TAKE(elf);
    return NULL;
}

static void supply_kernel_file(const struct code_files *files, struct code_file *file, int notes,
                               const char *path)
{
    auto_error struct error *error =
        elf_file_from_kernel_notes(notes, path, arch_native()->elf_machine, &file->elf);
    file->is_refused = error;
    if (!error)
        file->identity = file->elf->build_id;
    struct file_entry entry = {file->number, error ? FILE_REFUSED : FILE_READY};
    bpf_map_update_elem(table_fd(files), &file->key, &entry, BPF_EXIST);
}

void code_files_supply(struct code_files *files, uint32_t number, int fd, const char *path,
                       uid_t path_viewer)
{
    struct code_file *file = code_files_find(files, number);
    if (!file || file->elf || file->is_refused)
        return;
    if (code_file_is_kernels(file)) {
        supply_kernel_file(files, file, fd, path);
        return;
    }
    if (!has_settled(&file->key) || fstat(fd, &file->status) ||
        !has_key(files->arrays, fd, &file->key))
        return;
    auto_error struct error *error = read_file(file, fd, path);
    if (error && error->code) /* out of descriptors, say: it may work later */
        return;
    bool moves_thread_base = file->elf && may_move_thread_base(file->elf);
    if (file->elf && !code_file_is_unchanged(file))
        elf_file_free(TAKE(file->elf));
    file->is_refused = !file->elf;
    file->path_viewer = path_viewer;
    struct file_entry entry = {.file = number,
                               .state = file->elf ? FILE_READY : FILE_REFUSED,
                               .moves_thread_base = moves_thread_base || !file->elf};
    if (file->elf)
        entry.code_offset = (uint32_t)elf_first_code_segment(file->elf)->file_offset;
    bpf_map_update_elem(table_fd(files), &file->key, &entry, BPF_EXIST);
}

bool code_file_is_unchanged(const struct code_file *file)
{
    struct stat now;
    return !fstat(file->elf->fd, &now) && now.st_size == file->status.st_size &&
           timespec_ns(now.st_ctim) == timespec_ns(file->status.st_ctim);
}

void code_files_expire(struct code_files *files, uint64_t before_ns)
{
    for (size_t i = files->by_number.count; i-- > 0;) {
        struct code_file *file = (struct code_file *)files->by_number.entries + i;
        if (file->last_used_ns >= before_ns)
            continue;
        bpf_map_delete_elem(table_fd(files), &file->key);
        elf_file_free(file->elf);
        table_remove(&files->by_number, file);
    }
}
