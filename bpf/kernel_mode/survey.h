/* The program that finds the kernel's layout, and whether a tick may run ahead in it. User space
 * runs it once, before the first tick. */
#pragma once

#include "bpf/kernel_mode/interrupt.h"

enum { SYMBOL_NAME_BYTES = 32, MAX_RESOURCES = 1024 };

#define SYMBOL_NAME(name) #name,
static const char symbol_names[SYMBOL_COUNT][SYMBOL_NAME_BYTES] = {
    FOR_EACH_KERNEL_SYMBOL(SYMBOL_NAME)};

INLINE void look_up_symbols(struct kernel_layout *layout)
{
    KEEP_LOOP
    for (uint64_t i = 0; i < SYMBOL_COUNT; i++) {
        char name[SYMBOL_NAME_BYTES];
        __u64 address = 0;
        bpf_probe_read_kernel(name, sizeof name, symbol_names[i]);
        bpf_kallsyms_lookup_name(name, sizeof name, 0, &address);
        layout->symbols[i] = address;
    }
}

#if ARCH_RUNS_AHEAD_IN_KERNEL

/* Adds the resource if it is RAM, and returns the next. RAM that a driver manages, and may take
 * away again, lies further down the tree. */
SCALAR_FUNCTION uint64_t note_resource(uint64_t address)
{
    struct kernel_layout *layout = the_layout();
    const struct resource *resource = (const void *)address;
    if (layout && layout->ram_count < MAX_RAM_RANGES &&
        (BPF_CORE_READ(resource, flags) & IORESOURCE_SYSTEM_RAM) == IORESOURCE_SYSTEM_RAM) {
        struct ram_range range = {page_end(BPF_CORE_READ(resource, start)),
                                  page_start(BPF_CORE_READ(resource, end) + 1)};
        if (range.start < range.end)
            ELEMENT(layout->ram, layout->ram_count++) = range;
    }
    return (uint64_t)BPF_CORE_READ(resource, sibling);
}

INLINE void list_ram(const struct kernel_layout *layout)
{
    const struct resource *all = (const void *)ADDRESS_OF(layout, iomem_resource);
    uint64_t resource = (uint64_t)BPF_CORE_READ(all, child);
    KEEP_LOOP
    for (int i = 0; resource && i < MAX_RESOURCES; i++)
        resource = note_resource(resource);
}

enum { IN_CPU, IN_TASK };
enum { UNKNOWN_WORD, COUNTER };

SCALAR_FUNCTION int add_disturbed(uint64_t offset, uint32_t place, uint32_t kind, uint32_t size)
{
    struct kernel_layout *layout = the_layout();
    if (layout && offset)
        ELEMENT(layout->disturbed, layout->disturbed_count++) = (struct disturbed_word){
            offset, place == IN_TASK, kind == COUNTER, (uint8_t)(64 - 8 * size)};
    return 0;
}

#define ADD_DISTURBED_FIELD(field, kind)                                                           \
    if (HAS_FIELD(struct task_struct___interrupted, field))                                        \
    add_disturbed(FIELD_OFFSET(struct task_struct___interrupted, field), IN_TASK, kind,            \
                  bpf_core_field_size(((struct task_struct___interrupted *)0)->field))

INLINE void list_disturbed(const struct kernel_layout *layout)
{
    add_disturbed(layout->preempt_count, IN_CPU, COUNTER, sizeof(int));
    add_disturbed(ADDRESS_OF(layout, bpf_prog_active), IN_CPU, COUNTER, sizeof(int));
    add_disturbed(ADDRESS_OF(layout, __irq_regs), IN_CPU, UNKNOWN_WORD, sizeof(void *));
    ADD_DISTURBED_FIELD(rcu_read_lock_nesting, COUNTER);
    ADD_DISTURBED_FIELD(pagefault_disabled, COUNTER);
    ADD_DISTURBED_FIELD(migration_disabled, COUNTER);
    /* Its last field is the depth of interrupts, under changing names. */
    uint64_t tracking = ADDRESS_OF(layout, context_tracking);
    if (tracking && bpf_core_type_exists(struct context_tracking))
        add_disturbed(tracking + bpf_core_type_size(struct context_tracking) - sizeof(long), IN_CPU,
                      UNKNOWN_WORD, sizeof(long));
    /* Only lockdep has these. */
    add_disturbed(ADDRESS_OF(layout, hardirqs_enabled), IN_CPU, UNKNOWN_WORD, sizeof(int));
    add_disturbed(ADDRESS_OF(layout, hardirq_context), IN_CPU, UNKNOWN_WORD, sizeof(int));
    ADD_DISTURBED_FIELD(lockdep_depth, UNKNOWN_WORD);
    ADD_DISTURBED_FIELD(curr_chain_key, UNKNOWN_WORD);
}

/* Whether the page tables and the direct map lead to a word whose value is known: the top table's
 * own last entry. */
INLINE bool has_usual_tables(const struct kernel_layout *layout)
{
    uint64_t address = ADDRESS_OF(layout, init_top_pgt) + (UINT64_C(8) << ARCH_LEVEL_BITS) - 8;
    struct region region = {0};
    return find_kernel_page(&region, address) &&
           kernel_word(address + region.backing) == kernel_word(address);
}

INLINE enum kernel_reach prepare_run_ahead(struct kernel_layout *layout)
{
    uint64_t hot = ADDRESS_OF(layout, pcpu_hot);
    if (hot && bpf_core_type_exists(struct pcpu_hot)) {
        layout->preempt_count = hot + FIELD_OFFSET(struct pcpu_hot, preempt_count);
        layout->softirq_pending = hot + FIELD_OFFSET(struct pcpu_hot, softirq_pending);
    } else {
        layout->preempt_count = ADDRESS_OF(layout, __preempt_count);
        layout->softirq_pending =
            ADDRESS_OF(layout, __softirq_pending) ?: ADDRESS_OF(layout, irq_stat);
    }
    if (!layout->preempt_count || !ADDRESS_OF(layout, iomem_resource) ||
        !ADDRESS_OF(layout, init_top_pgt) || !ADDRESS_OF(layout, hrtimer_bases))
        return KERNEL_LACKS_SYMBOLS;
    /* Nothing tells a tick which of its pages such a guest has accepted. */
    if (kernel_word(ADDRESS_OF(layout, cc_mask)) || kernel_word(ADDRESS_OF(layout, sme_me_mask)))
        return KERNEL_IS_CONFIDENTIAL;
    layout->direct_map = kernel_word(ADDRESS_OF(layout, page_offset_base)) ?: ARCH_FIXED_DIRECT_MAP;
    list_ram(layout);
    if (!has_usual_tables(layout))
        return KERNEL_HAS_OTHER_TABLES;
    list_disturbed(layout);
    layout->runs_ahead = true;
    return KERNEL_RUNS_AHEAD;
}

INLINE struct kernel_thunks find_thunks(const struct kernel_layout *layout)
{
    uint64_t text = kernel_code_start(layout), start = ADDRESS_OF(layout, __x86_indirect_thunk_rax);
    uint64_t end =
        ADDRESS_OF(layout, __indirect_thunk_end) ?: ADDRESS_OF(layout, __static_call_text_start);
    uint64_t for_returns = kernel_word(ADDRESS_OF(layout, x86_return_thunk));
    bool has_range = start && start < end;
    return (struct kernel_thunks){has_range ? (uint32_t)(start - text) : 0,
                                  has_range ? (uint32_t)(end - text) : 0,
                                  for_returns ? (uint32_t)(for_returns - text) : 0};
}

#endif

SEC("syscall")
int survey_kernel(void *unused)
{
    (void)unused;
    struct kernel_layout *layout = the_layout();
    struct controls *control = the_controls();
    if (!layout || !control)
        return 0;
    look_up_symbols(layout);
    control->kernel_reach = KERNEL_HIDES_SYMBOLS;
    if (!ADDRESS_OF(layout, _stext) || !ADDRESS_OF(layout, _etext))
        return 0;
    control->kernel_reach = KERNEL_OTHER_MACHINE;
#if ARCH_RUNS_AHEAD_IN_KERNEL
    control->kernel_reach = prepare_run_ahead(layout);
    control->thunks = find_thunks(layout);
#endif
    return 0;
}
