/* Where things lie in the running kernel, as bpf/kernel_mode/survey.h has found them. These are
 * runtime addresses, so they stay in a map that is handed to nobody. */
#pragma once

#include "bpf/kernel_mode/types.h"
#include "bpf/maps.h"

#define FOR_EACH_KERNEL_SYMBOL(X)                                                                  \
    X(_stext)                                                                                      \
    X(_etext)                                                                                      \
    X(_end)                                                                                        \
    X(mod_tree)                                                                                    \
    X(iomem_resource)                                                                              \
    X(init_top_pgt)                                                                                \
    X(page_offset_base)                                                                            \
    X(cc_mask)                                                                                     \
    X(sme_me_mask)                                                                                 \
    X(__entry_text_start)                                                                          \
    X(__entry_text_end)                                                                            \
    X(entry_SYSCALL_64)                                                                            \
    X(entry_SYSRETQ_end)                                                                           \
    X(do_syscall_64)                                                                               \
    X(syscall_enter_from_user_mode)                                                                \
    X(__x86_indirect_thunk_rax)                                                                    \
    X(__indirect_thunk_end)                                                                        \
    X(__static_call_text_start)                                                                    \
    X(x86_return_thunk)                                                                            \
    X(__per_cpu_offset)                                                                            \
    X(__preempt_count)                                                                             \
    X(__softirq_pending)                                                                           \
    X(irq_stat)                                                                                    \
    X(pcpu_hot)                                                                                    \
    X(bpf_prog_active)                                                                             \
    X(__irq_regs)                                                                                  \
    X(tick_next_period)                                                                            \
    X(hrtimer_bases)                                                                               \
    X(context_tracking)                                                                            \
    X(hardirqs_enabled)                                                                            \
    X(hardirq_context)

#define SYMBOL_ENUMERATOR(name) SYMBOL_##name,
enum { FOR_EACH_KERNEL_SYMBOL(SYMBOL_ENUMERATOR) SYMBOL_COUNT };

/* 0 if the kernel has no such symbol. */
#define ADDRESS_OF(layout, name) (layout)->symbols[SYMBOL_##name]

enum { MAX_RAM_RANGES = 64, MAX_DISTURBED_WORDS = 16 };

/* Something that the interrupt changes on its way to the tick; see bpf/kernel_mode/interrupt.h. */
struct disturbed_word {
    uint64_t offset; /* in the CPU's own storage, or else in the task */
    bool is_in_task;
    bool is_counter; /* which is 0 while user code runs; otherwise it becomes unknown */
    uint8_t slack;
    uint32_t excess; /* of a counter, during a tick */
};

struct kernel_layout {
    uint64_t symbols[SYMBOL_COUNT];
    uint64_t direct_map;
    uint64_t preempt_count, softirq_pending; /* their offsets in a CPU's own storage */
    struct ram_range {
        uint64_t start, end; /* physical addresses */
    } ram[MAX_RAM_RANGES];
    struct disturbed_word disturbed[MAX_DISTURBED_WORDS];
    uint32_t ram_count, disturbed_count;
    bool runs_ahead, has_excesses;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct kernel_layout);
} kernel_layout SEC(".maps");

INLINE struct kernel_layout *the_layout(void)
{
    uint32_t first = 0;
    return bpf_map_lookup_elem(&kernel_layout, &first);
}

/* 0 if it cannot be read, or if its address is 0. */
INLINE uint64_t kernel_word(uint64_t runtime_address)
{
    uint64_t word = 0;
    if (runtime_address)
        bpf_probe_read_kernel(&word, sizeof word, (const void *)runtime_address);
    return word;
}

INLINE uint64_t page_start(uint64_t address)
{
    return address >> settings.page_shift << settings.page_shift;
}

INLINE uint64_t page_end(uint64_t address)
{
    return page_start(address + (UINT64_C(1) << settings.page_shift) - 1);
}

/* That is _text, which the table of symbols may lack. */
INLINE uint64_t kernel_code_start(const struct kernel_layout *layout)
{
    return ADDRESS_OF(layout, _stext) - ARCH_KERNEL_HEAD_BYTES;
}
