/* Flags and conditions, without branches. Values come shifted left, their sign in bit 63. */
#pragma once

#include "bpf/machine.h"

INLINE uint64_t result_flags(uint64_t result)
{
    return (opaque(result - 1) & ~result) >> 63 << 1 | result >> 63 << 2;
}

INLINE uint64_t sum_flags(uint64_t a, uint64_t b, uint64_t sum)
{
    uint64_t differ = a ^ b, turned = a ^ sum;
    return result_flags(sum) | (a ^ (differ & ~turned)) >> 63 | (~differ & turned) >> 63 << 3;
}

INLINE uint64_t difference_flags(uint64_t a, uint64_t b, uint64_t difference)
{
    uint64_t overflow = (a ^ b) & (a ^ difference);
    return result_flags(difference) | (difference ^ ((a ^ b) & (b ^ difference))) >> 63 |
           overflow >> 63 << 3;
}

/* `unknown` has the operands' unknown bytes; `lost` has flags that are unknown in any case. */
INLINE void set_flags(struct machine *m, uint64_t flags, uint64_t unknown, uint64_t lost)
{
    m->flags = (uint32_t)flags;
    m->flags_unknown = (uint32_t)(any(unknown) | lost);
}

/* For each flag, the 32 values of the flags in which it is set. */
#define WITH_CARRY 0xaaaaaaaaU
#define WITH_ZERO 0xccccccccU
#define WITH_SIGN 0xf0f0f0f0U
#define WITH_OVERFLOW 0xff00ff00U
#define WITH_PARITY 0xffff0000U
#define CONDITION_PAIR(number, holds, reads)                                                       \
    [number] = {holds, reads}, [(number) + 1] = {~(holds), reads}

static const struct condition {
    uint32_t holds; /* one bit for each value of the flags */
    uint32_t reads;
} conditions[16] = {
    CONDITION_PAIR(IF_OVERFLOW, WITH_OVERFLOW, FLAG_OVERFLOW),
    CONDITION_PAIR(IF_CARRY, WITH_CARRY, FLAG_CARRY),
    CONDITION_PAIR(IF_ZERO, WITH_ZERO, FLAG_ZERO),
    CONDITION_PAIR(IF_CARRY_OR_ZERO, WITH_CARRY | WITH_ZERO, FLAG_CARRY | FLAG_ZERO),
    CONDITION_PAIR(IF_SIGN, WITH_SIGN, FLAG_SIGN),
    CONDITION_PAIR(IF_PARITY, WITH_PARITY, FLAG_PARITY),
    CONDITION_PAIR(IF_LESS, WITH_SIGN ^ WITH_OVERFLOW, FLAG_SIGN | FLAG_OVERFLOW),
    CONDITION_PAIR(IF_LESS_OR_ZERO, (WITH_SIGN ^ WITH_OVERFLOW) | WITH_ZERO,
                   FLAG_SIGN | FLAG_OVERFLOW | FLAG_ZERO),
};
