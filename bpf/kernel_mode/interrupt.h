/* The state that the tick's own interrupt has changed. The interrupted code will find it as it was,
 * so a trace starts by correcting it, or by making it unknown. By how much a counter is too high
 * depends on the kernel's release and options. A tick in user code shows that, since there each one
 * is 0. */
#pragma once

#include "bpf/kernel_mode/memory.h"

enum { NEED_RESCHED_BIT = 31 }; /* which a preemption count may have above its counters */

INLINE uint64_t own_storage(const struct kernel_layout *layout)
{
    uint64_t offsets = ADDRESS_OF(layout, __per_cpu_offset);
    return offsets ? kernel_word(offsets + UINT64_C(8) * bpf_get_smp_processor_id()) : 0;
}

INLINE uint64_t address_of_word(const struct disturbed_word *word, uint64_t storage)
{
    return word->offset + (word->is_in_task ? bpf_get_current_task() : storage);
}

/* An idle CPU does a part of the network's work, on its way out of interrupts. */
INLINE bool is_idling(void)
{
    const struct kernel_layout *layout = the_layout();
    return !bpf_get_current_pid_tgid() &&
           !(layout && layout->runs_ahead &&
             kernel_word(own_storage(layout) + layout->preempt_count) & SERVING_SOFTIRQ);
}

/* Whether soft interrupts or the scheduler's timer will run before the interrupted code goes on.
 * Nothing tells what they will change. */
INLINE bool awaits_more_work(const struct kernel_layout *layout, uint64_t storage, uint64_t now_ns)
{
    const uint64_t near_ns = 100000; /* longer than a tick */
    return kernel_word(ADDRESS_OF(layout, tick_next_period)) - now_ns + near_ns < 2 * near_ns ||
           ((uint16_t)kernel_word(storage + layout->softirq_pending) &&
            !(kernel_word(storage + layout->preempt_count) & SOFTIRQ_MASK));
}

/* For a tick in user code. */
SCALAR_FUNCTION int measure_excesses(void)
{
    struct kernel_layout *layout = the_layout();
    if (!layout || !layout->runs_ahead || layout->has_excesses)
        return 0;
    uint64_t storage = own_storage(layout);
    KEEP_LOOP
    for (uint32_t i = 0; i < MAX_DISTURBED_WORDS && i < layout->disturbed_count; i++) {
        struct disturbed_word *word = &layout->disturbed[i];
        word->excess = (uint32_t)(kernel_word(address_of_word(word, storage)) &
                                  bits_of(word->slack) & bits_of(64 - NEED_RESCHED_BIT));
    }
    FORGET_MEMORY();
    layout->has_excesses = true;
    return 0;
}

#if ARCH_RUNS_AHEAD_IN_KERNEL

/* Call it before any memory is read. Returns 1 if it ends the trace. */
FUNCTION int undo_interrupt(struct machine *m, uint64_t storage)
{
    const struct kernel_layout *layout = the_layout();
    if (!m || !layout)
        return 1;
    m->forgotten_used = 1;
    m->forgotten[0].start = storage + ADDRESS_OF(layout, hrtimer_bases);
    m->forgotten[0].end = m->forgotten[0].start + bpf_core_type_size(struct hrtimer_cpu_base);
    KEEP_LOOP
    for (uint32_t i = 0; i < MAX_DISTURBED_WORDS && i < layout->disturbed_count; i++) {
        const struct disturbed_word *word = &layout->disturbed[i];
        uint64_t address = address_of_word(word, storage);
        region_at(m, address);
        uint64_t unknown = load(m, address, word->slack) | (word->is_counter - UINT64_C(1));
        if (store(m, address, word->slack, m->loaded - word->excess, unknown & 0xff))
            return 1;
    }
    return 0;
}

#endif
