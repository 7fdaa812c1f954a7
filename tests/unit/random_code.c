#include "tests/unit/random_code.h"

#include "arch/x86/emitter.h"
#include "tests/unit/check.h"

static uint8_t *put_legacy_prefixes(uint8_t *next, uint64_t r)
{
    static const uint8_t rare[16] = {0x67, 0x64, 0xf0, 0x66};
    static const uint8_t selecting[4] = {0, 0x66, 0xf2, 0xf3};
    static const uint8_t maps[8][2] = {{0},    {0},    {0},          {0x0f},
                                       {0x0f}, {0x0f}, {0x0f, 0x38}, {0x0f, 0x3a}};
    const uint8_t bytes[] = {rare[r & 15], selecting[r >> 4 & 3],
                             r >> 6 & 3 ? (uint8_t)(0x40 | (r >> 8 & 15)) : 0, maps[r >> 12 & 7][0],
                             maps[r >> 12 & 7][1]};
    for (size_t i = 0; i < sizeof bytes; i++)
        if (bytes[i])
            *next++ = bytes[i];
    return next;
}

bool make_instruction(uint64_t *seed, struct random_instruction *instruction)
{
    uint8_t *next = instruction->bytes;
    uint64_t noise[2] = {next_random(seed), next_random(seed)}, r = next_random(seed);
    uint8_t map = (uint8_t)(1 + (r >> 40) % 3), no_third_register = r >> 32 & 1 ? 0x78 : 0;
    if (r >> 62 < 2) {
        next = put_legacy_prefixes(next, r);
    } else if (r >> 62 == 2) {
        *next++ = 0xc4;
        *next++ = (uint8_t)((r >> 33 & 1 ? 0xe0 : r & 0xe0) | map);
        *next++ = (uint8_t)(r >> 8) | no_third_register;
    } else {
        *next++ = 0x62;
        *next++ = (uint8_t)((r >> 33 & 1 ? 0x90 : 0) | (r & 0xf0) | map);
        *next++ = (uint8_t)(r >> 8) | no_third_register | 4;
        *next++ = (uint8_t)((r >> 16 & (r >> 34 & 1 ? 0xff : 0x68)) | (no_third_register & 8));
    }
    memcpy(next, noise, sizeof noise);
    if (r >> 35 & 1) /* registers alone, */
        next[1] |= 0xc0;
    if (!(r >> 36 & 7)) /* often one twice, */
        next[1] = (uint8_t)((next[1] & 0xf8) | (next[1] >> 3 & 7));
    if (r >> 39 & 1) /* and small immediates */
        next[2] &= 0x1f;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, instruction->bytes, 15,
                                               &instruction->decoded, instruction->operands));
}

static uint64_t make_real(uint64_t r, bool is_float)
{
    static const double scales[8] = {1, 1, 0.25, 0.1, 1e-3, 1e9, 3e18, 1e-36};
    double wide = (double)(r >> 20 & 1 ? (int8_t)r / 8 : (int16_t)r) * scales[r >> 16 & 7];
    float narrow = (float)wide;
    uint64_t bits = 0;
    memcpy(&bits, is_float ? (void *)&narrow : &wide, is_float ? sizeof narrow : sizeof wide);
    return bits;
}

static uint64_t make_value(uint64_t *seed)
{
    uint64_t r = next_random(seed), noise = r * 0x9e3779b97f4a7c15;
    switch (r >> 60) {
    case 0:
        return 0;
    case 1:
        return r & 0x7f;
    case 2:
        return -(r & 3);
    case 3:
        return (UINT64_C(1) << (r & 63)) - (r >> 6 & 1);
    case 4: /* the edge of a size, below anything */
        return (noise << 1 << ((8U << (r & 3)) - 1)) + (UINT64_C(1) << ((8U << (r & 3)) - 1)) -
               (r >> 2 & 1);
    case 5:
        return noise & 0x8101810181018101;
    case 6:
        return noise >> (r & 63);
    case 7: /* infinities, NaNs and denormal numbers */
        return (noise & (r & 1 ? 0x8000000080000000 : 0x8007ffff807fffff)) |
               (r & 2 ? 0x7ff0000000000000 : 0) | (r & 4 ? 0x7f800000 : 0);
    case 8:
    case 9:
    case 10:
        return make_real(r, false);
    case 11:
    case 12:
        return make_real(r, true) | make_real(r >> 24, true) << 32;
    default:
        return noise;
    }
}

void make_registers(uint64_t *seed, struct cpu_registers *registers)
{
    enum { STATUS_FLAGS = 0x8d5, ALWAYS_SET = 0x202, MASKED_EXCEPTIONS = 0x1f80, MODES = 0xe040 };
    /* From a small pool, so that equal operands are common. */
    uint64_t pool[16], picks = 0;
    for (size_t i = 0; i < ARRAY_SIZE(pool); i++)
        pool[i] = make_value(seed);
    uint64_t *rows[34] = {[32] = registers->general, [33] = registers->general + 8};
    for (size_t row = 0; row < ARRAY_SIZE(rows); row++) {
        picks = row % 2 ? picks : next_random(seed);
        for (size_t i = 0; i < 8; i++, picks >>= 4)
            (row < 32 ? registers->vectors[row] : rows[row])[i] = pool[picks & 15];
    }
    for (size_t i = 0; i < 8; i++)
        registers->masks[i] = make_value(seed);
    registers->flags = (next_random(seed) & STATUS_FLAGS) | ALWAYS_SET;
    registers->mxcsr = (uint32_t)(next_random(seed) & MODES) | MASKED_EXCEPTIONS;
}

uint64_t thread_base(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

static uint64_t value_of(const struct cpu_registers *registers, ZydisRegister reg)
{
    return scalar_register(reg) < 16 ? registers->general[scalar_register(reg)] : 0;
}

static uint64_t address_of(const struct random_instruction *instruction, operand o,
                           const struct cpu_registers *registers)
{
    uint64_t base = o->mem.base == ZYDIS_REGISTER_RIP ? registers->ip + instruction->decoded.length
                                                      : value_of(registers, o->mem.base);
    uint64_t sum =
        base + value_of(registers, o->mem.index) * o->mem.scale + (uint64_t)o->mem.disp.value;
    bool is_stack = o->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                    (o->mem.base == ZYDIS_REGISTER_RSP || o->mem.base == ZYDIS_REGISTER_RBP);
    return (instruction->decoded.address_width == 32 && !is_stack ? (uint32_t)sum : sum) +
           (o->mem.segment == ZYDIS_REGISTER_FS ? thread_base() : 0);
}

bool aim_at_memory(uint64_t *seed, struct random_instruction *instruction,
                   struct cpu_registers *registers, uint64_t address)
{
    ZydisDecodedOperand *end = instruction->operands + instruction->decoded.operand_count;
    if (instruction->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP)
        registers->general[X86_RCX] = next_random(seed) % 80;
    if (instruction->decoded.meta.category == ZYDIS_CATEGORY_BITBYTE &&
        is_memory(instruction->operands) && register_class(instruction->operands + 1)) {
        /* A bit's position moves the address, so it must stay small and cannot be the base. */
        uint8_t position = scalar_register(instruction->operands[1].reg.value);
        if (position == scalar_register(instruction->operands[0].mem.base))
            return false;
        registers->general[position] = next_random(seed) % 512 - 256;
    }
    for (ZydisDecodedOperand *o = instruction->operands; o < end; o++) {
        if (!is_memory(o) || o->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
            continue;
        uint64_t r = next_random(seed), wanted = address + (r & (r & 256 ? 0xc0 : 0xff));
        uint8_t base = scalar_register(o->mem.base), index = scalar_register(o->mem.index);
        if (index < 16)
            registers->general[index] = (r >> 16 & 63) - 16;
        uint64_t change = wanted - address_of(instruction, o, registers);
        if (base < 16) {
            registers->general[base] += change;
        } else if (instruction->decoded.raw.disp.size == 32) {
            o->mem.disp.value = (int32_t)((uint64_t)o->mem.disp.value + change);
            memcpy(instruction->bytes + instruction->decoded.raw.disp.offset, &o->mem.disp.value,
                   4);
        }
    }
    for (operand o = instruction->operands; o < end; o++)
        if (is_memory(o) && o->mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
            address_of(instruction, o, registers) - address >= 256)
            return false;
    return true;
}
