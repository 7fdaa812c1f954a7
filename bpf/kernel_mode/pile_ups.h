/* Ticks pile up in a long string copy, and where interrupts come on again. Their traces would make
 * the code that follows look many times as hot as it is. Earlier traces run into that code anyway,
 * so such ticks give none. Only the start of a system call needs them; see collect/weights.c. */
#pragma once

#include "bpf/kernel_mode/layout.h"
#include "machine/own_ops.h"

#if ARCH_RUNS_AHEAD_IN_KERNEL

enum { LONGEST_FOLLOWER_BYTES = 10, SYSTEM_CALL_START_BYTES = 128 };

/* A waiting interrupt comes one instruction later. Code cannot be decoded backwards for sure, but
 * to lose the ticks at a few other places does no harm. */
FUNCTION int follows_enabling(struct machine *m, uint64_t runtime_address)
{
    if (!m)
        return false;
    KEEP_LOOP
    for (uint64_t length = 1; length <= LONGEST_FOLLOWER_BYTES; length++)
        if (!load(m, runtime_address - length - 1, 56) &&
            (uint8_t)m->loaded == ARCH_ENABLE_INTERRUPTS &&
            fetch_instruction(m, runtime_address - length) &&
            arch_translate_common(&m->room) == length)
            return true;
    return false;
}

/* Call it once the trace has been started. */
INLINE bool is_at_pile_up(struct machine *m, uint64_t runtime_address)
{
    const struct uop *first = op_at(m->pc);
    return !has_ended(m) && first &&
           (op_of(first) == OP_REPEAT || follows_enabling(m, runtime_address));
}

INLINE bool is_near_system_call_start(const struct kernel_layout *layout, uint64_t runtime_address)
{
    return runtime_address - ADDRESS_OF(layout, do_syscall_64) < SYSTEM_CALL_START_BYTES ||
           runtime_address - ADDRESS_OF(layout, syscall_enter_from_user_mode) <
               SYSTEM_CALL_START_BYTES;
}

#endif
