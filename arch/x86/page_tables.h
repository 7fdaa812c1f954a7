/* x86-64's page tables, and the kernel's direct map, which shows all RAM from one address on. This
 * is the rest of arch/x86/tick.h. */
#pragma once

#define X86_FOUR_LEVEL_DIRECT_MAP 0xffff888000000000 /* the lowest that it can start */
#define X86_FIVE_LEVEL_DIRECT_MAP 0xff11000000000000
#define X86_RAM_BYTES (UINT64_C(1) << 46)
#define X86_ENCRYPTION_BITS (UINT64_C(0x3f) << 46) /* or those of still higher addresses */
#define X86_KEY_BITS (UINT64_C(0xf) << 59)

enum { ARCH_DIRECT_MAP_ALIGNMENT = 1 << 30 };
enum { X86_PRESENT = 1, X86_USER = 4, X86_HUGE = 0x80, X86_PAGE_SHIFT = 12, X86_LEVEL_BITS = 9 };

INLINE uint64_t x86_top_table(uint64_t address_space)
{
    return (uint64_t)BPF_CORE_READ((const struct mm_struct___x86 *)address_space, pgd);
}

/* The first aligned address from here on that can be read is the start of the direct map: nothing
 * is mapped below that, and the lowest MiB of RAM always is. */
INLINE uint64_t arch_below_direct_map(uint64_t address_space)
{
    uint64_t table = x86_top_table(address_space); /* which lies in the direct map */
    uint64_t lowest =
        table >= X86_FOUR_LEVEL_DIRECT_MAP ? X86_FOUR_LEVEL_DIRECT_MAP : X86_FIVE_LEVEL_DIRECT_MAP;
    return table - lowest > X86_RAM_BYTES
               ? (table - X86_RAM_BYTES) & -(uint64_t)ARCH_DIRECT_MAP_ALIGNMENT
               : lowest;
}

/* The kernel raises this before it frees any page or page table of the process. */
INLINE uint64_t arch_flush_count(uint64_t address_space)
{
    return (uint64_t)BPF_CORE_READ((const struct mm_struct___x86 *)address_space,
                                   context.tlb_gen.counter);
}

/* Where the direct map shows a user address, or 0. An entry is followed only if the count of
 * flushes shows that its table was still in use when it was read. */
INLINE uint64_t arch_direct_address(uint64_t address_space, uint64_t direct_map, uint64_t flushes,
                                    uint64_t runtime_address)
{
    uint64_t table = x86_top_table(address_space);
    uint64_t levels = table >= X86_FOUR_LEVEL_DIRECT_MAP ? 4 : 5, encryption = 0;
    uint64_t shift = X86_PAGE_SHIFT + X86_LEVEL_BITS * levels;
    if (runtime_address >> (shift - 1))
        return 0;
    KEEP_LOOP
    for (bool is_top = true; shift > X86_PAGE_SHIFT; is_top = false) {
        shift -= X86_LEVEL_BITS;
        uint64_t entry, index = runtime_address >> shift & ((1 << X86_LEVEL_BITS) - 1);
        if (bpf_probe_read_kernel(&entry, sizeof entry, (const uint64_t *)table + index) ||
            arch_flush_count(address_space) != flushes)
            return 0;
        if (is_top)
            encryption = entry & X86_ENCRYPTION_BITS;
        if ((entry & (X86_PRESENT | X86_USER | X86_ENCRYPTION_BITS | X86_KEY_BITS)) !=
            (X86_PRESENT | X86_USER | encryption))
            return 0;
        table = direct_map + (entry & (X86_RAM_BYTES - (1 << X86_PAGE_SHIFT)));
        if (entry & X86_HUGE)
            break;
    }
    uint64_t within = (UINT64_C(1) << shift) - 1;
    return (table & ~within) | (runtime_address & within);
}
