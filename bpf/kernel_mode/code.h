/* The kernel's code as files: vmlinux, and each module. No lock is taken. A module is freed only
 * after a grace period of RCU, which cannot end during a tick. */
#pragma once

#include "bpf/kernel_mode/layout.h"
#include "bpf/mappings.h"

enum { MAX_MODULE_TREE_DEPTH = 32 };
enum { REGION_RAM = REGION_KERNELS << 1 }; /* to be read at its address plus `backing` */

/* `inode` is as in the file's key. */
FUNCTION int describe_kernel_file(struct machine *m, struct region *region, uint64_t inode)
{
    if (!m || !region)
        return false;
    struct file_key key = {.inode = inode, .device = KERNEL_DEVICE};
    HOST(m)->request =
        (struct file_request){.kind = RECORD_FILE, .is_executable = !inode, .key = key};
    const struct file_entry *entry = announce_file(m, &key);
    region->bias = region->start;
    region->backing = 0;
    region->file = entry && entry->state != FILE_REFUSED ? entry->file : 0;
    region->flags = REGION_READABLE | REGION_RAM | REGION_SETTLED;
    return true;
}

/* One of a module's stretches of memory. */
struct module_part {
    uint64_t start, end, code_end;
};

/* `node` is the part's own. Code that runs only as the module starts is freed, and does not count.
 */
INLINE struct module_part module_part_of(const struct mod_tree_node *node)
{
    uint64_t module = (uint64_t)BPF_CORE_READ(node, mod);
    if (HAS_FIELD(struct module, mem)) {
        const struct module_memory *part =
            (const void *)node - FIELD_OFFSET(struct module_memory, mtn);
        uint64_t start = (uint64_t)BPF_CORE_READ(part, base);
        uint64_t end = start + BPF_CORE_READ(part, size);
        bool is_code = (uint64_t)part == module + FIELD_OFFSET(struct module, mem);
        return (struct module_part){start, end, is_code ? end : start};
    }
    const struct module_layout *part = (const void *)node - FIELD_OFFSET(struct module_layout, mtn);
    uint64_t start = (uint64_t)BPF_CORE_READ(part, base);
    bool has_code = (uint64_t)part == module + FIELD_OFFSET(struct module, core_layout);
    return (struct module_part){start, start + BPF_CORE_READ(part, size),
                                start + (has_code ? BPF_CORE_READ(part, text_size) : 0)};
}

/* If a module's code lies at the address, sets the region's bounds and returns the inode of the
 * module's folder. Otherwise 0. */
FUNCTION uint64_t find_module(struct region *region, uint64_t runtime_address)
{
    const struct kernel_layout *layout = the_layout();
    if (!region || !layout || !bpf_core_type_exists(struct mod_tree_node))
        return 0;
    const struct mod_tree_root *tree = (const void *)ADDRESS_OF(layout, mod_tree);
    if (!tree || runtime_address < BPF_CORE_READ(tree, addr_min) ||
        runtime_address > BPF_CORE_READ(tree, addr_max))
        return 0;
    uint64_t root = (uint64_t)tree + FIELD_OFFSET(struct mod_tree_root, root);
    uint64_t copy = kernel_word(root) & 1;
    const struct rb_node *branch = (const void *)kernel_word(
        root + FIELD_OFFSET(struct latch_tree_root, tree) + copy * sizeof(void *));
    KEEP_LOOP
    for (int depth = 0; branch && depth < MAX_MODULE_TREE_DEPTH; depth++) {
        const struct mod_tree_node *node = (const void *)branch -
                                           copy * bpf_core_type_size(struct rb_node) -
                                           FIELD_OFFSET(struct mod_tree_node, node);
        struct module_part part = module_part_of(node);
        if (runtime_address - part.start < part.end - part.start) {
            region->start = part.start;
            region->end = page_end(part.code_end);
            return runtime_address < part.code_end ? BPF_CORE_READ(node, mod, mkobj.kobj.sd, id)
                                                   : 0;
        }
        branch = runtime_address < part.start ? BPF_CORE_READ(branch, rb_left)
                                              : BPF_CORE_READ(branch, rb_right);
    }
    return 0;
}

/* False if no file's code lies at the address. */
INLINE bool find_kernel_code(struct machine *m, const struct kernel_layout *layout,
                             uint64_t runtime_address, struct region *region)
{
    region->start = kernel_code_start(layout);
    region->end = page_end(ADDRESS_OF(layout, _etext));
    if (region_has(region, runtime_address))
        return describe_kernel_file(m, region, 0);
    uint64_t inode = find_module(region, runtime_address);
    return inode && describe_kernel_file(m, region, inode);
}
