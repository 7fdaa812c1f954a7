/* What run-ahead in the kernel asks of x86-64. This is the rest of arch/x86/tick.h. */
#pragma once

#include "arch/x86/page_tables.h"

#define ARCH_FIXED_DIRECT_MAP X86_FOUR_LEVEL_DIRECT_MAP /* unless a variable tells */
#define ARCH_USER_END (UINT64_C(1) << 56)
#define X86_PHYSICAL_BITS ((UINT64_C(1) << 52) - (1 << X86_PAGE_SHIFT))

enum { ARCH_PAGE_SHIFT = X86_PAGE_SHIFT, ARCH_LEVEL_BITS = X86_LEVEL_BITS };
enum { ARCH_ENABLE_INTERRUPTS = X86_STI }; /* an instruction of one byte */
enum { X86_CACHE_MODE = 0x18, X86_SMALL_PAT = 0x80, X86_HUGE_PAT = 0x1000 };

struct page_entry {
    uint64_t physical; /* of the page, or of the next table */
    bool is_plain;     /* present, and cached as ordinary memory is */
    bool is_leaf, is_code;
};

/* How many bits of an address the page tables translate. */
INLINE uint64_t arch_address_bits(uint64_t direct_map)
{
    return X86_PAGE_SHIFT + X86_LEVEL_BITS * (direct_map >= X86_FOUR_LEVEL_DIRECT_MAP ? 4 : 5);
}

/* The entry stands for addresses that differ only in their lowest `shift` bits. */
INLINE struct page_entry arch_page_entry(uint64_t entry, uint64_t shift)
{
    bool is_small = shift == X86_PAGE_SHIFT, is_leaf = is_small || entry & X86_HUGE;
    uint64_t mode = X86_CACHE_MODE | (is_small ? X86_SMALL_PAT : is_leaf ? X86_HUGE_PAT : 0);
    return (struct page_entry){entry & X86_PHYSICAL_BITS,
                               (entry & (X86_PRESENT | mode)) == X86_PRESENT, is_leaf,
                               !(entry >> 63)};
}

/* Strings that are copied backwards are not interpreted. */
INLINE bool arch_can_run_kernel(tick_registers *registers)
{
    return !(opaque(registers->eflags) & X86_DIRECTION_FLAG);
}

/* After arch_copy_registers. `storage` is the base of the CPU's own. */
INLINE void arch_enter_kernel(struct machine *m, uint64_t storage)
{
    set_register(m, REG_THREAD, storage);
    set_register(m, X86_SYSTEM_FLAGS, X86_INTERRUPTS_ON); /* or no tick would have come */
}
