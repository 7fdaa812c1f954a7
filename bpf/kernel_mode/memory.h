/* What a tick in the kernel may read: only what the firmware has declared as RAM, and only through
 * addresses whose meaning never changes. Any other address could lead to a device by the time of
 * the load. So its page is found in the page tables, and read where the direct map shows it. */
#pragma once

#include "bpf/kernel_mode/code.h"

#if ARCH_RUNS_AHEAD_IN_KERNEL

/* Sets the region's bounds to those of the RAM around a physical address. False if that is none. */
FUNCTION int find_ram(struct region *region, uint64_t physical)
{
    const struct kernel_layout *layout = the_layout();
    if (!layout || !region)
        return false;
    KEEP_LOOP
    for (uint32_t i = 0; i < MAX_RAM_RANGES && i < layout->ram_count; i++) {
        region->start = layout->ram[i].start;
        region->end = layout->ram[i].end;
        if (region_has(region, physical))
            return true;
    }
    return false;
}

/* Describes the page at the address, if it is RAM that is cached as usual. One that holds code has
 * the flag REGION_SETTLED. */
FUNCTION int find_kernel_page(struct region *region, uint64_t runtime_address)
{
    const struct kernel_layout *layout = the_layout();
    if (!layout || !region)
        return false;
    uint64_t table = ADDRESS_OF(layout, init_top_pgt);
    uint64_t shift = arch_address_bits(layout->direct_map);
    if (~runtime_address >> (shift - 1))
        return false;
    KEEP_LOOP
    while (shift > ARCH_PAGE_SHIFT) {
        shift -= ARCH_LEVEL_BITS;
        uint64_t index = runtime_address >> shift & ((1 << ARCH_LEVEL_BITS) - 1);
        struct page_entry entry = arch_page_entry(kernel_word(table + 8 * index), shift);
        uint64_t size = UINT64_C(1) << shift;
        uint64_t physical = entry.physical + (entry.is_leaf ? runtime_address & (size - 1) : 0);
        if (!entry.is_plain || !find_ram(region, physical))
            return false;
        table = layout->direct_map + physical;
        if (!entry.is_leaf)
            continue;
        if (region->start < entry.physical)
            region->start = entry.physical;
        if (region->end > entry.physical + size)
            region->end = entry.physical + size;
        region->start += runtime_address - physical;
        region->end += runtime_address - physical;
        region->backing = table - runtime_address;
        region->flags = REGION_READABLE | REGION_RAM | (entry.is_code ? REGION_SETTLED : 0);
        return true;
    }
    return false;
}

INLINE bool find_kernel_memory(struct machine *m, const struct kernel_layout *layout,
                               uint64_t runtime_address, struct region *region)
{
    /* Stores to user memory are kept, but it is never read. */
    *region = (struct region){1 << ARCH_PAGE_SHIFT, ARCH_USER_END, .flags = REGION_READABLE};
    if (region_has(region, runtime_address))
        return true;
    region->flags |= REGION_RAM;
    region->start = page_end(ADDRESS_OF(layout, _etext));
    region->end = ADDRESS_OF(layout, _end);
    if (region_has(region, runtime_address))
        return true;
    if (find_ram(region, runtime_address - layout->direct_map)) {
        region->start += layout->direct_map;
        region->end += layout->direct_map;
        return true;
    }
    if (!find_kernel_page(region, runtime_address))
        return false;
    if (region->flags & REGION_SETTLED) { /* a trampoline, a thunk or a BPF program */
        region->file = FIRST_GENERATED_FILE + m->regions_used;
        region->bias = region->start;
    }
    return true;
}

/* As host_read. */
INLINE long read_kernel(struct machine *m, void *bytes, uint32_t size, uint64_t runtime_address)
{
    const struct region *region = &ELEMENT(m->regions, known_region(m, runtime_address));
    return !(region->flags & REGION_RAM) ||
           bpf_probe_read_kernel(bytes, size, (const void *)(runtime_address + region->backing));
}

#endif

/* As host_find_region. */
INLINE bool find_kernel_region(struct machine *m, uint64_t runtime_address, struct region *region)
{
    const struct kernel_layout *layout = the_layout();
    if (!layout)
        return false;
    if (find_kernel_code(m, layout, runtime_address, region))
        return true;
#if ARCH_RUNS_AHEAD_IN_KERNEL
    if (layout->runs_ahead)
        return find_kernel_memory(m, layout, runtime_address, region);
#endif
    return false;
}
