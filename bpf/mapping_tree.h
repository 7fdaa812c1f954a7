/* What is mapped at an address, read from the kernel's own tree of the process's mappings. No copy
 * of that tree exists that could be stale. Whatever the walk finds is checked, so a tree that
 * changes meanwhile, or whose layout is not the expected one, gives no answer and never a wrong
 * one. */
#pragma once

#include "bpf/maps.h"

enum { MAX_MAPLE_DEPTH = 8, MAX_RED_BLACK_DEPTH = 40, VMA_BYTES = 256, MAPPINGS_AT_ONCE = 16 };

/* What the programs keep in the machine, since the stack is too small. */
struct host {
    uint64_t is_taken; /* by a tick; see bpf/pool.h */
    uint32_t number, files_numbered;
    uint64_t address_space, mapping_tree;
    struct file_request request;
    uint64_t direct_map, flushes, version; /* see bpf/page_reads.h */
    uint64_t leaf_last;                    /* the last address that the copied maple leaf covers */
    uint64_t searched_to;                  /* these three: see next_wanted_mapping */
    uint32_t wanted_flags, wanted_version;
};

_Static_assert(sizeof(struct host) <= HOST_WORDS * sizeof(uint64_t), "the host has room");
#define HOST(m) ((struct host *)(m)->host)

/* A field of a struct that was copied whole into the machine's scratch space. */
#define COPIED_FIELD(m, type, field)                                                               \
    (*(const uint64_t *)((const char *)(m)->scratch +                                              \
                         __builtin_preserve_field_info(((type *)0)->field,                         \
                                                       BPF_FIELD_BYTE_OFFSET)))

/* The slot of the copied maple node that covers the address. */
INLINE uint64_t maple_slot(const struct machine *m, uint64_t pivots, uint64_t address)
{
    uint64_t slot = 0;
    while (slot < MAPLE_RANGE_PIVOTS && slot < pivots && m->scratch[1 + slot] < address)
        slot++;
    return slot;
}

/* Copies the leaf that covers the address into the scratch space, and notes its last address. */
INLINE bool copy_maple_leaf(struct machine *m, uint64_t address)
{
    uint64_t node = HOST(m)->mapping_tree;
    HOST(m)->leaf_last = UINT64_MAX;
    KEEP_LOOP
    for (int depth = 0; depth < MAX_MAPLE_DEPTH; depth++) {
        uint64_t type = node >> 3 & 15;
        if (type < MAPLE_LEAF || type > MAPLE_ALLOCATION_RANGE ||
            bpf_probe_read_kernel(m->scratch, MAPLE_NODE_BYTES,
                                  (const void *)(node & ~(uint64_t)(MAPLE_NODE_BYTES - 1))))
            return false;
        if (type == MAPLE_LEAF)
            return true;
        uint64_t pivots =
            type == MAPLE_ALLOCATION_RANGE ? MAPLE_ALLOCATION_PIVOTS : MAPLE_RANGE_PIVOTS;
        uint64_t slot = maple_slot(m, pivots, address);
        if (slot < pivots)
            HOST(m)->leaf_last = ELEMENT(m->scratch, 1 + slot);
        node = ELEMENT(m->scratch, 1 + pivots + slot);
    }
    return false;
}

INLINE uint64_t search_maple_tree(struct machine *m, uint64_t address)
{
    return copy_maple_leaf(m, address)
               ? ELEMENT(m->scratch,
                         1 + MAPLE_RANGE_PIVOTS + maple_slot(m, MAPLE_RANGE_PIVOTS, address))
               : 0;
}

/* The mapping at the address, or else the next one above it. */
INLINE uint64_t search_red_black_tree(const struct machine *m, uint64_t address)
{
    const struct rb_node *node = (const void *)HOST(m)->mapping_tree;
    uint64_t node_offset = __builtin_preserve_field_info(
        ((struct vm_area_struct___before_6_1 *)0)->vm_rb, BPF_FIELD_BYTE_OFFSET);
    uint64_t above = 0;
    KEEP_LOOP
    for (int depth = 0; depth < MAX_RED_BLACK_DEPTH; depth++) {
        if (!node)
            return above;
        const struct vm_area_struct *vma = (const void *)((const char *)node - node_offset);
        if (address >= BPF_CORE_READ(vma, vm_end)) {
            node = BPF_CORE_READ(node, rb_right);
            continue;
        }
        above = (uint64_t)vma;
        node = address < BPF_CORE_READ(vma, vm_start) ? BPF_CORE_READ(node, rb_left) : 0;
    }
    return 0;
}

INLINE bool has_maple_tree(void)
{
    return bpf_core_field_exists(((struct mm_struct *)0)->mm_mt);
}

/* Call first in each tick, and only once the mappings hold still, if that matters. */
INLINE void enter_address_space(struct machine *m, const struct mm_struct *mm)
{
    HOST(m)->address_space = (uint64_t)mm;
    HOST(m)->mapping_tree =
        has_maple_tree()
            ? (uint64_t)BPF_CORE_READ(mm, mm_mt.ma_root)
            : (uint64_t)BPF_CORE_READ((const struct mm_struct___before_6_1 *)mm, mm_rb.rb_node);
}

/* Copies a mapping of this process into the scratch space. */
INLINE bool copy_vma(struct machine *m, uint64_t vma)
{
    return vma &&
           !bpf_probe_read_kernel(m->scratch,
                                  bpf_core_type_size(struct vm_area_struct) > VMA_BYTES
                                      ? VMA_BYTES
                                      : bpf_core_type_size(struct vm_area_struct),
                                  (const void *)vma) &&
           COPIED_FIELD(m, struct vm_area_struct, vm_mm) == HOST(m)->address_space;
}

/* Copies the one at the address. */
FUNCTION int copy_mapping(struct machine *m, uint64_t address)
{
    return m &&
           copy_vma(m, has_maple_tree() ? search_maple_tree(m, address)
                                        : search_red_black_tree(m, address)) &&
           COPIED_FIELD(m, struct vm_area_struct, vm_start) <= address &&
           COPIED_FIELD(m, struct vm_area_struct, vm_end) > address;
}

INLINE const struct inode *copied_inode(const struct machine *m)
{
    const struct file *file = (const void *)COPIED_FIELD(m, struct vm_area_struct, vm_file);
    return file ? BPF_CORE_READ(file, f_inode) : 0;
}

/* Whether it has the wanted flags, and is not known to be older than the wanted version. The kernel
 * stamps a mapping with the version whenever it makes or changes one. */
INLINE bool is_wanted(const struct host *host, uint64_t mapping)
{
    const struct vm_area_struct *vma = (const void *)mapping;
    if (!vma || (bpf_core_field_exists(vma->vm_lock_seq) && host->wanted_version &&
                 (int32_t)(BPF_CORE_READ(vma, vm_lock_seq) - host->wanted_version) < 0))
        return false;
    return (BPF_CORE_READ(vma, vm_flags) & host->wanted_flags) == host->wanted_flags;
}

INLINE uint64_t next_wanted_in_leaf(struct machine *m)
{
    struct host *host = HOST(m);
    if (!copy_maple_leaf(m, host->searched_to))
        return 0;
    KEEP_LOOP
    for (uint64_t slot = 0; slot <= MAPLE_RANGE_PIVOTS; slot++) {
        uint64_t last = slot < MAPLE_RANGE_PIVOTS ? m->scratch[1 + slot] : host->leaf_last;
        uint64_t vma = m->scratch[1 + MAPLE_RANGE_PIVOTS + slot];
        if (last < host->searched_to)
            continue;
        if (is_wanted(HOST(m), vma))
            return vma;
        host->searched_to = last == UINT64_MAX ? last : last + 1;
        if (last >= host->leaf_last)
            break;
    }
    return 0;
}

INLINE uint64_t next_wanted_in_list(struct machine *m)
{
    uint64_t vma = search_red_black_tree(m, HOST(m)->searched_to);
    KEEP_LOOP
    for (int i = 0; vma && i < MAPPINGS_AT_ONCE; i++) {
        if (is_wanted(HOST(m), vma))
            return vma;
        HOST(m)->searched_to = BPF_CORE_READ((const struct vm_area_struct *)vma, vm_end);
        vma = (uint64_t)BPF_CORE_READ((const struct vm_area_struct___before_6_1 *)vma, vm_next);
    }
    if (!vma)
        HOST(m)->searched_to = UINT64_MAX;
    return 0;
}

/* Looks at a few mappings from the address `searched_to` on, and copies the first wanted one.
 * Moves that address past those that are not, and to UINT64_MAX after the last. */
FUNCTION int next_wanted_mapping(struct machine *m)
{
    return m && copy_vma(m, has_maple_tree() ? next_wanted_in_leaf(m) : next_wanted_in_list(m));
}

/* Since Linux 6.4, unless it is built without locks for single mappings. */
INLINE bool counts_mapping_changes(void)
{
    return bpf_core_field_exists(((struct mm_struct *)0)->mm_lock_seq) ||
           bpf_core_field_exists(((struct mm_struct___before_6_14 *)0)->mm_lock_seq);
}

/* Differs after any change to the mappings, where the kernel counts those. Elsewhere it can miss a
 * new protection for a whole mapping and, in a maple tree, a swap of two that have one size. */
INLINE uint64_t mappings_version(uint64_t address_space)
{
    const struct mm_struct *mm = (const void *)address_space;
    const struct mm_struct___before_6_14 *older = (const void *)mm;
    const struct mm_struct___before_6_1 *oldest = (const void *)mm;
    if (bpf_core_field_exists(mm->mm_lock_seq))
        return BPF_CORE_READ(mm, mm_lock_seq.sequence);
    if (bpf_core_field_exists(older->mm_lock_seq))
        return (uint32_t)BPF_CORE_READ(older, mm_lock_seq);
    uint64_t removals = has_maple_tree() ? 0 : BPF_CORE_READ(oldest, vmacache_seqnum);
    uint64_t version = check_step(removals << 32, (uint32_t)BPF_CORE_READ(mm, map_count));
    version = check_step(version, BPF_CORE_READ(mm, total_vm));
    version = check_step(version, BPF_CORE_READ(mm, data_vm));
    return check_step(version, BPF_CORE_READ(mm, exec_vm));
}
