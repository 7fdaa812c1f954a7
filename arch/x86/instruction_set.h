/* x86-64, as the interpreter asks for it in machine/instruction_set.h. */
#pragma once

#ifdef WITH_KERNEL
#include "arch/x86/rarer.h"
#else
#include "arch/x86/common.h"
#endif

INLINE struct conventions arch_conventions(void)
{
    return (struct conventions){
        .carry_is_borrow = true,
        .stack_pointer = X86_RSP,
        .calls_push = true,
        .first_argument = X86_RDI,
        .second_argument = X86_RSI,
        .result = X86_RAX,
        .preserved = 1 << X86_RBX | 1 << X86_RSP | 1 << X86_RBP | 0xf << 12,
    };
}

INLINE const struct condition *arch_condition(uint8_t number)
{
    static const struct condition conditions[16] = {
        CONDITION_PAIR(X86_IF_OVERFLOW, WITH_OVERFLOW, FLAG_OVERFLOW),
        CONDITION_PAIR(X86_IF_CARRY, WITH_CARRY, FLAG_CARRY),
        CONDITION_PAIR(X86_IF_ZERO, WITH_ZERO, FLAG_ZERO),
        CONDITION_PAIR(X86_IF_CARRY_OR_ZERO, WITH_CARRY | WITH_ZERO, FLAG_CARRY | FLAG_ZERO),
        CONDITION_PAIR(X86_IF_SIGN, WITH_SIGN, FLAG_SIGN),
        CONDITION_PAIR(X86_IF_PARITY, WITH_OWN, X86_PARITY),
        CONDITION_PAIR(X86_IF_LESS, WITH_SIGN ^ WITH_OVERFLOW, FLAG_SIGN | FLAG_OVERFLOW),
        CONDITION_PAIR(X86_IF_LESS_OR_ZERO, (WITH_SIGN ^ WITH_OVERFLOW) | WITH_ZERO,
                       FLAG_SIGN | FLAG_OVERFLOW | FLAG_ZERO),
    };
    return &ELEMENT(conditions, number);
}

INLINE uint32_t arch_real_flags(uint32_t order)
{
    return (order & (REAL_LESS | REAL_UNORDERED) ? FLAG_CARRY : 0) |
           (order & (REAL_EQUAL | REAL_UNORDERED) ? FLAG_ZERO : 0) |
           (order & REAL_UNORDERED ? X86_PARITY : 0);
}

INLINE uint32_t arch_translate_common(union translation_room *room)
{
    _Static_assert(sizeof(struct common_translation) <= sizeof *room, "the decoder has room");
    int length = translate_common((struct common_translation *)room);
#ifdef WITH_KERNEL
    if (!length)
        length = translate_rarer((struct common_translation *)room);
#endif
    return (uint32_t)length;
}
