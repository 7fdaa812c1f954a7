/* What a mapping holds: whether it is plain memory, and which file's code. */
#pragma once

#include <linux/magic.h>

#include "arch/tick.h"
#include "bpf/mapping_tree.h"

/* A file that user space has not opened is pointed out again this often, or in a new process. */
#define ASK_AGAIN_NS 20000000

enum { REGION_KERNELS = REGION_FIRST_HOST_FLAG }; /* mapped by the kernel itself, as the vDSO is */

/* False if anyone can still write to the file, since its key would not show what they do. */
INLINE bool read_file_key(const struct inode *inode, struct file_key *key)
{
    *key = (struct file_key){.inode = BPF_CORE_READ(inode, i_ino),
                             .size = (uint64_t)BPF_CORE_READ(inode, i_size),
                             .device = BPF_CORE_READ(inode, i_sb, s_dev),
                             .generation = BPF_CORE_READ(inode, i_generation)};
    const struct inode___before_6_6 *oldest = (const void *)inode;
    const struct inode___before_6_11 *older = (const void *)inode;
    if (bpf_core_field_exists(inode->i_ctime_sec)) {
        key->changed_seconds = BPF_CORE_READ(inode, i_ctime_sec);
        key->changed_ns = BPF_CORE_READ(inode, i_ctime_nsec) & CTIME_NS_MASK;
    } else if (bpf_core_field_exists(older->__i_ctime)) {
        key->changed_seconds = BPF_CORE_READ(older, __i_ctime.tv_sec);
        key->changed_ns = (uint32_t)BPF_CORE_READ(older, __i_ctime.tv_nsec);
    } else {
        key->changed_seconds = BPF_CORE_READ(oldest, i_ctime.tv_sec);
        key->changed_ns = (uint32_t)BPF_CORE_READ(oldest, i_ctime.tv_nsec);
    }
    return BPF_CORE_READ(inode, i_writecount.counter) <= 0 &&
           BPF_CORE_READ(inode, i_mapping, i_mmap_writable.counter) <= 0;
}

/* Describes the file that is mapped between the addresses. False if it may still change. */
INLINE bool prepare_request(struct machine *m, const struct inode *inode, uint64_t start,
                            uint64_t end, bool is_executable)
{
    HOST(m)->request = (struct file_request){.kind = RECORD_FILE,
                                             .is_executable = is_executable,
                                             .pid = m->trace.owner.pid,
                                             .start = start,
                                             .end = end};
    return inode && read_file_key(inode, &HOST(m)->request.key);
}

/* Whether the addresses overlap the main executable's code. */
INLINE bool is_main_code(const struct machine *m, uint64_t start, uint64_t end)
{
    const struct mm_struct *mm = (const void *)HOST(m)->address_space;
    return end > BPF_CORE_READ(mm, start_code) && start < BPF_CORE_READ(mm, end_code);
}

/* Each machine has numbers of its own to give. */
INLINE uint32_t new_file_number(struct machine *m)
{
    return HOST(m)->files_numbered++ * settings.machine_count + HOST(m)->number + 1;
}

/* The requested file's entry, made if it is new. Tells user space where to find a file that it
 * lacks. */
INLINE const struct file_entry *announce_file(struct machine *m, const struct file_key *key)
{
    struct file_request *request = &HOST(m)->request;
    struct file_entry *entry = bpf_map_lookup_elem(&files, key);
    if (!entry)
        entry = find_or_add(&files, key, &(struct file_entry){.file = new_file_number(m)});
    if (!entry) {
        count_drop(DROP_FILES_FULL);
        return 0;
    }
    if (entry->state != FILE_WANTED)
        return entry;
    uint64_t now = bpf_ktime_get_ns();
    if (entry->asked_pid != request->pid || now - entry->asked_ns > ASK_AGAIN_NS) {
        entry->asked_pid = request->pid;
        entry->asked_ns = now;
        request->file = entry->file;
        if (bpf_ringbuf_output(&ring, request, sizeof *request, BPF_RB_FORCE_WAKEUP))
            count_drop(DROP_RING_FULL);
    }
    return entry;
}

/* The inode that mappings of the main executable have. Under an overlay that is not the one that
 * was executed, so unless it is `likely`, it is taken from the mapping of the executable's data. */
INLINE const struct inode *executable_inode(struct machine *m, const struct inode *likely)
{
    const struct mm_struct *mm = (const void *)HOST(m)->address_space;
    const struct inode *executed = BPF_CORE_READ(mm, exe_file, f_inode);
    if (executed == likely)
        return likely;
    const struct inode *mapped =
        copy_mapping(m, BPF_CORE_READ(mm, start_data)) ? copied_inode(m) : 0;
    return mapped ? mapped : executed;
}

FUNCTION int identify_code(struct machine *m, struct region *region)
{
    if (!m || !region)
        return 0;
    const struct mm_struct *mm = (const void *)HOST(m)->address_space;
    const struct inode *inode = (const void *)region->backing;
    bool is_executable = is_main_code(m, region->start, region->end);
    /* Some programs copy their code to huge pages, and map those in its place. */
    const struct inode *original = is_executable ? executable_inode(m, inode) : inode;
    bool is_copy = original != inode;
    if (!prepare_request(m, original, region->start, region->end, is_executable))
        return 0;
    struct file_key key = HOST(m)->request.key; /* older kernels take keys only from the stack */
    const struct file_entry *entry = announce_file(m, &key);
    if (!entry || entry->state == FILE_REFUSED || (is_copy && entry->state != FILE_READY))
        return 0;
    region->file = entry->file;
    if (entry->state == FILE_READY)
        region->flags |= REGION_SETTLED;
    if (is_copy) {
        region->bias = BPF_CORE_READ(mm, start_code) - entry->code_offset;
        region->flags |= REGION_MODIFIED;
        /* Whatever else the copy covers must not pass for offsets below the file's start. */
        if (region->start < region->bias)
            region->start = region->bias;
    }
    return 0;
}

/* Only anonymous memory and the pages of regular files are safe to read: reading a device's
 * register may change it, and secret memory is not ours to see. */
INLINE bool is_plain_memory(uint64_t flags, bool is_anonymous, const struct inode *inode)
{
    if (flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP | ARCH_UNREADABLE_MAPPING) || !(flags & VM_READ))
        return false;
    if (is_anonymous)
        return true;
    uint64_t magic = inode ? BPF_CORE_READ(inode, i_sb, s_magic) : 0;
    return magic && magic != SECRETMEM_MAGIC && magic != ANON_INODE_FS_MAGIC &&
           (BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFREG;
}

FUNCTION int describe_copied_mapping(const struct machine *m, struct region *region)
{
    if (!m || !region)
        return false;
    uint64_t start = COPIED_FIELD(m, struct vm_area_struct, vm_start);
    uint64_t flags = COPIED_FIELD(m, struct vm_area_struct, vm_flags);
    bool is_anonymous = !COPIED_FIELD(m, struct vm_area_struct, vm_ops);
    const struct inode *inode = copied_inode(m);
    /* A private mapping gets an anon_vma when its first page is written to. */
    *region = (struct region){
        .start = start,
        .end = COPIED_FIELD(m, struct vm_area_struct, vm_end),
        .bias = start - (COPIED_FIELD(m, struct vm_area_struct, vm_pgoff) << settings.page_shift),
        .backing = (uint64_t)inode,
        .flags = (is_plain_memory(flags, is_anonymous, inode) ? REGION_READABLE : 0) |
                 (flags & VM_SHARED ? REGION_SHARED : 0) |
                 (flags & VM_EXEC ? REGION_UNIDENTIFIED : 0) |
                 (flags & VM_WRITE ? REGION_WRITABLE : 0) |
                 (!is_anonymous && !inode ? REGION_KERNELS : 0) |
                 (COPIED_FIELD(m, struct vm_area_struct, anon_vma) ? REGION_MODIFIED : 0),
    };
    return true;
}

INLINE void host_identify(struct machine *m, struct region *region)
{
    identify_code(m, region);
}
