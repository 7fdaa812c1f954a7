/* LLVM packs up to three numbers into a DWARF discriminator: the one that tells blocks of a line
 * apart, how many copies unrolling made of the instruction, and which copy it is. */
#pragma once

#include <stdint.h>

struct discriminator {
    uint32_t base;
    uint32_t copies; /* at least 1 */
};

/* Takes the lowest number off `packed`. It has 1, 7 or 14 bits. */
static inline uint32_t take_packed_number(uint32_t *packed)
{
    uint32_t bits = *packed, low = bits >> 1 & 0x1f;
    *packed >>= bits & 1 ? 1 : bits & 0x40 ? 14 : 7;
    return bits & 1 ? 0 : bits & 0x40 ? (bits >> 7 & 0x7f) << 5 | low : low;
}

static inline struct discriminator unpack_discriminator(uint32_t packed)
{
    uint32_t base = take_packed_number(&packed), copies = take_packed_number(&packed);
    return (struct discriminator){base, copies ? copies : 1};
}
