/* The encodings of x86-64's common instructions, and their parsing. This is compiled into the
 * kernel programs too, where no decoding library can run. */
#pragma once

#include "arch/x86/registers.h"

enum common_kind {
    NOT_COMMON,
    COMMON_NOTHING,
    COMMON_MOVE,   /* `detail` is the source's slack, if it is narrower than the destination */
    COMMON_EXTEND, /* likewise; 1 for half of the destination */
    COMMON_ADDRESS,
    COMMON_ARITHMETIC, /* `detail` is one of those below */
    COMMON_STEP,       /* `detail` is 1 to step down */
    COMMON_NOT,
    COMMON_NEGATE,
    COMMON_SHIFT, /* `detail` as in the encoding */
    COMMON_MULTIPLY,
    COMMON_TEST_BIT,
    COMMON_MOVE_IF,
    COMMON_SET_IF,
    /* Those of arch/x86/rarer.h. */
    COMMON_EXCHANGE, /* `detail` is 1 if the first operand gets the sum */
    COMMON_COMPARE_EXCHANGE,
    COMMON_COMPARE_EXCHANGE_PAIR,
    COMMON_WHOLE_PRODUCT, /* `detail` is 1 if it is signed */
    COMMON_DIVIDE,        /* likewise */
    COMMON_SPREAD_SIGN,
    COMMON_CHANGE_BIT, /* `detail` is the logic */
    COMMON_SWAP_BYTES,
    COMMON_STRING, /* `detail` is 1 to copy, and 0 to fill */
    /* Those of arch/x86/system.h. */
    COMMON_SCAN, /* `detail` is the op */
    COMMON_SYSTEM,
    /* These work on 64 bits without being told. */
    COMMON_PUSH,
    COMMON_POP,
    COMMON_LEAVE,
    COMMON_BRANCH_IF,
    COMMON_JUMP,
    COMMON_CALL,
    COMMON_RETURN,
    /* On SSE registers; the prefixes choose among several instructions. */
    COMMON_VECTOR_MOVE,
    COMMON_VECTOR_XOR,
    COMMON_VECTOR_SCALAR, /* to or from the lowest 32 or 64 bits */
    COMMON_VECTOR_OTHER,  /* changes only its first register */
    /* The ModRM byte chooses a row of `common_groups`; `detail` is the first. */
    COMMON_GROUP,
};

enum { DO_ADD, DO_OR, DO_ADC, DO_SBB, DO_AND, DO_SUB, DO_XOR, DO_CMP, DO_TEST };
enum { DO_ROL, DO_ROR, DO_SHL = 4, DO_SHR, DO_SAR = 7 };

/* Where an operand is. */
enum { IN_NOTHING, IN_RM, IN_REG, IN_OPCODE, IN_RAX, IN_RCX, IN_ONE, IN_IMMEDIATE, IN_PLACES };

enum {
    HAS_MODRM = 1,
    IS_BYTE = 2,
    HAS_IMM8 = 4,
    HAS_IMM32 = 8, /* as wide as the operand, up to 32 bits */
    HAS_IMM64 = 16,
};

enum {
    PREFIX_SIZE = 1,
    PREFIX_REPEAT = 2,
    PREFIX_REPEAT_NOT = 4,
    PREFIX_LOCK = 8,
    PREFIX_FS = 16, /* for a thread's own storage */
    PREFIX_ADDRESS_SIZE = 32,
    PREFIX_IGNORED = 64,
    PREFIX_GS = 128, /* for a CPU's own, in the kernel */
    PREFIXES_THAT_CHOOSE = PREFIX_SIZE | PREFIX_REPEAT | PREFIX_REPEAT_NOT,
};

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, TWO_BYTES = 0x100, MAX_PREFIXES = 8 };
enum {
    GROUP_UNARY = 0,
    GROUP_STEP = 8,
    GROUP_BYTE_STEP = 16,
    GROUP_MOVE = 24,
    GROUP_BIT = 32,
    GROUP_PAIR = 40,
};

struct common_form {
    uint8_t kind, detail;
    uint8_t places; /* the destination's, and above it the source's */
    uint8_t layout;
};

#define FORM(kind, detail, to, from, layout)                                                       \
    {COMMON_##kind, detail, IN_##to | IN_##from << 4,                                              \
     (layout) | (IN_##to == IN_RM || IN_##from == IN_RM ? HAS_MODRM : 0)}

/* An opcode for bytes, followed by the one for larger operands. */
#define BOTH_SIZES(opcode, kind, detail, to, from, layout)                                         \
    [opcode] = FORM(kind, detail, to, from, (layout) | IS_BYTE),                                   \
    [(opcode) + 1] = FORM(kind, detail, to, from, layout)

#define ARITHMETIC_FORMS(which)                                                                    \
    BOTH_SIZES(8 * (which), ARITHMETIC, which, RM, REG, 0),                                        \
        BOTH_SIZES(8 * (which) + 2, ARITHMETIC, which, REG, RM, 0),                                \
        BOTH_SIZES(8 * (which) + 4, ARITHMETIC, which, RAX, IMMEDIATE, HAS_IMM32)

#define FROM_MODRM 0xff /* as `detail`: the ModRM byte's middle bits */
#define VECTOR_OTHER FORM(VECTOR_OTHER, 0, REG, RM, 0)

static const struct common_form common_forms[2 * TWO_BYTES] = {
    ARITHMETIC_FORMS(DO_ADD),
    ARITHMETIC_FORMS(DO_OR),
    ARITHMETIC_FORMS(DO_ADC),
    ARITHMETIC_FORMS(DO_SBB),
    ARITHMETIC_FORMS(DO_AND),
    ARITHMETIC_FORMS(DO_SUB),
    ARITHMETIC_FORMS(DO_XOR),
    ARITHMETIC_FORMS(DO_CMP),
    [0x50 ... 0x57] = FORM(PUSH, 0, NOTHING, OPCODE, 0),
    [0x58 ... 0x5f] = FORM(POP, 0, OPCODE, NOTHING, 0),
    [0x63] = FORM(EXTEND, 32, REG, RM, 0),
    [0x68] = FORM(PUSH, 0, NOTHING, IMMEDIATE, HAS_IMM32),
    [0x69] = FORM(MULTIPLY, 1, REG, RM, HAS_IMM32),
    [0x6a] = FORM(PUSH, 0, NOTHING, IMMEDIATE, HAS_IMM8),
    [0x6b] = FORM(MULTIPLY, 1, REG, RM, HAS_IMM8),
    [0x70 ... 0x7f] = FORM(BRANCH_IF, 0, NOTHING, IMMEDIATE, HAS_IMM8),
    BOTH_SIZES(0x80, ARITHMETIC, FROM_MODRM, RM, IMMEDIATE, HAS_IMM32),
    [0x83] = FORM(ARITHMETIC, FROM_MODRM, RM, IMMEDIATE, HAS_IMM8),
    BOTH_SIZES(0x84, ARITHMETIC, DO_TEST, RM, REG, 0),
    BOTH_SIZES(0x86, EXCHANGE, 0, RM, REG, 0),
    BOTH_SIZES(0x88, MOVE, 0, RM, REG, 0),
    BOTH_SIZES(0x8a, MOVE, 0, REG, RM, 0),
    [0x8d] = FORM(ADDRESS, 0, REG, NOTHING, HAS_MODRM),
    [0x90] = FORM(NOTHING, 0, NOTHING, NOTHING, 0),
    [0x91 ... 0x97] = FORM(EXCHANGE, 0, OPCODE, RAX, 0),
    [0x98] = FORM(EXTEND, 1, RAX, RAX, 0),
    [0x99] = FORM(SPREAD_SIGN, 0, NOTHING, NOTHING, 0),
    [0x9c] = FORM(SYSTEM, 0, NOTHING, NOTHING, 0),
    BOTH_SIZES(0xa4, STRING, 1, NOTHING, NOTHING, 0),
    BOTH_SIZES(0xa8, ARITHMETIC, DO_TEST, RAX, IMMEDIATE, HAS_IMM32),
    BOTH_SIZES(0xaa, STRING, 0, NOTHING, NOTHING, 0),
    [0xb0 ... 0xb7] = FORM(MOVE, 0, OPCODE, IMMEDIATE, HAS_IMM8 | IS_BYTE),
    [0xb8 ... 0xbf] = FORM(MOVE, 0, OPCODE, IMMEDIATE, HAS_IMM64),
    BOTH_SIZES(0xc0, SHIFT, FROM_MODRM, RM, IMMEDIATE, HAS_IMM8),
    [0xc3] = FORM(RETURN, 0, NOTHING, NOTHING, 0),
    BOTH_SIZES(0xc6, GROUP, GROUP_MOVE, RM, NOTHING, 0),
    [0xc9] = FORM(LEAVE, 0, NOTHING, NOTHING, 0),
    BOTH_SIZES(0xd0, SHIFT, FROM_MODRM, RM, ONE, 0),
    BOTH_SIZES(0xd2, SHIFT, FROM_MODRM, RM, RCX, 0),
    [0xe8] = FORM(CALL, 0, NOTHING, IMMEDIATE, HAS_IMM32),
    [0xe9] = FORM(JUMP, 0, NOTHING, IMMEDIATE, HAS_IMM32),
    [0xeb] = FORM(JUMP, 0, NOTHING, IMMEDIATE, HAS_IMM8),
    BOTH_SIZES(0xf6, GROUP, GROUP_UNARY, RM, NOTHING, 0),
    [0xfa ... 0xfc] = FORM(SYSTEM, 0, NOTHING, NOTHING, 0),
    [0xfe] = FORM(GROUP, GROUP_BYTE_STEP, RM, NOTHING, IS_BYTE),
    [0xff] = FORM(GROUP, GROUP_STEP, RM, NOTHING, 0),

    [0x101] = FORM(SYSTEM, 0, NOTHING, NOTHING, HAS_MODRM),
    [0x10d] = FORM(NOTHING, 0, NOTHING, NOTHING, HAS_MODRM),
    [0x110] = FORM(VECTOR_MOVE, 0, REG, RM, 0),
    [0x111] = FORM(VECTOR_MOVE, 0, RM, REG, 0),
    [0x112] = VECTOR_OTHER,
    [0x114 ... 0x116] = VECTOR_OTHER,
    [0x118] = FORM(NOTHING, 0, NOTHING, NOTHING, HAS_MODRM),
    [0x11e ... 0x11f] = FORM(NOTHING, 0, NOTHING, NOTHING, HAS_MODRM),
    [0x128] = FORM(VECTOR_MOVE, 0, REG, RM, 0),
    [0x129] = FORM(VECTOR_MOVE, 0, RM, REG, 0),
    [0x12a] = VECTOR_OTHER,
    [0x131] = FORM(SYSTEM, 0, NOTHING, NOTHING, 0),
    [0x140 ... 0x14f] = FORM(MOVE_IF, 0, REG, RM, 0),
    [0x151 ... 0x156] = VECTOR_OTHER,
    [0x157] = FORM(VECTOR_XOR, 0, REG, RM, 0),
    [0x158 ... 0x16d] = VECTOR_OTHER,
    [0x16e] = FORM(VECTOR_SCALAR, 0, REG, RM, 0),
    [0x16f] = FORM(VECTOR_MOVE, 0, REG, RM, 0),
    [0x170] = FORM(VECTOR_OTHER, 0, REG, RM, HAS_IMM8),
    [0x174 ... 0x176] = VECTOR_OTHER,
    [0x17e] = FORM(VECTOR_SCALAR, 0, RM, REG, 0),
    [0x17f] = FORM(VECTOR_MOVE, 0, RM, REG, 0),
    [0x180 ... 0x18f] = FORM(BRANCH_IF, 0, NOTHING, IMMEDIATE, HAS_IMM32),
    [0x190 ... 0x19f] = FORM(SET_IF, 0, RM, NOTHING, IS_BYTE),
    [0x1a3] = FORM(TEST_BIT, 0, RM, REG, 0),
    [0x1ab] = FORM(CHANGE_BIT, LOGIC_OR, RM, REG, 0),
    [0x1ae] = FORM(SYSTEM, 0, NOTHING, NOTHING, HAS_MODRM),
    [0x1af] = FORM(MULTIPLY, 0, REG, RM, 0),
    BOTH_SIZES(0x1b0, COMPARE_EXCHANGE, 0, RM, REG, 0),
    [0x1b3] = FORM(CHANGE_BIT, LOGIC_AND, RM, REG, 0),
    [0x1b6] = FORM(MOVE, 56, REG, RM, 0),
    [0x1b7] = FORM(MOVE, 48, REG, RM, 0),
    [0x1b8] = FORM(SCAN, OP_COUNT_ONES, REG, RM, 0),
    [0x1ba] = FORM(GROUP, GROUP_BIT, RM, NOTHING, 0),
    [0x1bb] = FORM(CHANGE_BIT, LOGIC_XOR, RM, REG, 0),
    [0x1bc] = FORM(SCAN, OP_LOWEST_BIT, REG, RM, 0),
    [0x1bd] = FORM(SCAN, OP_HIGHEST_BIT, REG, RM, 0),
    [0x1be] = FORM(EXTEND, 56, REG, RM, 0),
    [0x1bf] = FORM(EXTEND, 48, REG, RM, 0),
    BOTH_SIZES(0x1c0, EXCHANGE, 1, RM, REG, 0),
    [0x1c2] = FORM(VECTOR_OTHER, 0, REG, RM, HAS_IMM8),
    [0x1c6] = FORM(VECTOR_OTHER, 0, REG, RM, HAS_IMM8),
    [0x1c7] = FORM(GROUP, GROUP_PAIR, RM, NOTHING, 0),
    [0x1c8 ... 0x1cf] = FORM(SWAP_BYTES, 0, OPCODE, NOTHING, 0),
    [0x1d1 ... 0x1d5] = VECTOR_OTHER,
    [0x1d6] = FORM(VECTOR_SCALAR, 0, RM, REG, 0),
    [0x1d8 ... 0x1e6] = VECTOR_OTHER,
    [0x1e8 ... 0x1ee] = VECTOR_OTHER,
    [0x1ef] = FORM(VECTOR_XOR, 0, REG, RM, 0),
    [0x1f1 ... 0x1f6] = VECTOR_OTHER,
    [0x1f8 ... 0x1fe] = VECTOR_OTHER,
};

static const struct common_form common_groups[64] = {
    [GROUP_UNARY + 0] = FORM(ARITHMETIC, DO_TEST, RM, IMMEDIATE, HAS_IMM32),
    [GROUP_UNARY + 2] = FORM(NOT, 0, RM, NOTHING, 0),
    [GROUP_UNARY + 3] = FORM(NEGATE, 0, RM, NOTHING, 0),
    [GROUP_UNARY + 4] = FORM(WHOLE_PRODUCT, 0, NOTHING, RM, 0),
    [GROUP_UNARY + 5] = FORM(WHOLE_PRODUCT, 1, NOTHING, RM, 0),
    [GROUP_UNARY + 6] = FORM(DIVIDE, 0, NOTHING, RM, 0),
    [GROUP_UNARY + 7] = FORM(DIVIDE, 1, NOTHING, RM, 0),
    [GROUP_STEP + 0] = FORM(STEP, 0, RM, NOTHING, 0),
    [GROUP_STEP + 1] = FORM(STEP, 1, RM, NOTHING, 0),
    [GROUP_STEP + 2] = FORM(CALL, 0, NOTHING, RM, 0),
    [GROUP_STEP + 4] = FORM(JUMP, 0, NOTHING, RM, 0),
    [GROUP_STEP + 6] = FORM(PUSH, 0, NOTHING, RM, 0),
    [GROUP_BYTE_STEP + 0] = FORM(STEP, 0, RM, NOTHING, 0),
    [GROUP_BYTE_STEP + 1] = FORM(STEP, 1, RM, NOTHING, 0),
    [GROUP_MOVE + 0] = FORM(MOVE, 0, RM, IMMEDIATE, HAS_IMM32),
    [GROUP_BIT + 4] = FORM(TEST_BIT, 0, RM, IMMEDIATE, HAS_IMM8),
    [GROUP_BIT + 5] = FORM(CHANGE_BIT, LOGIC_OR, RM, IMMEDIATE, HAS_IMM8),
    [GROUP_BIT + 6] = FORM(CHANGE_BIT, LOGIC_AND, RM, IMMEDIATE, HAS_IMM8),
    [GROUP_BIT + 7] = FORM(CHANGE_BIT, LOGIC_XOR, RM, IMMEDIATE, HAS_IMM8),
    [GROUP_PAIR + 1] = FORM(COMPARE_EXCHANGE_PAIR, 0, RM, NOTHING, 0),
};

static const uint8_t common_prefixes[256] = {
    [0x66] = PREFIX_SIZE,         [0xf3] = PREFIX_REPEAT,  [0xf2] = PREFIX_REPEAT_NOT,
    [0xf0] = PREFIX_LOCK,         [0x64] = PREFIX_FS,      [0x65] = PREFIX_GS,
    [0x67] = PREFIX_ADDRESS_SIZE, [0x2e] = PREFIX_IGNORED, [0x3e] = PREFIX_IGNORED,
};

/* One instruction, parsed. */
struct common_instruction {
    uint8_t bytes[32 + 8] __attribute__((aligned(8))); /* the first 15 are the input */
    uint32_t file_offset;                              /* input */
    struct common_form form;
    uint16_t opcode;
    uint8_t length, prefixes, rex, modrm;
    uint8_t slack;
    bool in_memory; /* whether the RM operand is */
    uint8_t registers[IN_PLACES];
    uint8_t base, index, scale;
    int64_t displacement, immediate;
};

/* The next bytes, as a signed number. `size` may be 0. */
INLINE int64_t take_number(struct common_instruction *in, uint64_t size)
{
    uint64_t bytes = *(const loose_word *)&in->bytes[opaque(in->length) & 31];
    in->length += (uint8_t)size;
    return (int64_t)(sign_extend(bytes, (64 - 8 * size) & 63) & any(size));
}

INLINE uint8_t take_byte(struct common_instruction *in)
{
    return in->bytes[opaque(in->length++) & 31];
}

INLINE void parse_opcode(struct common_instruction *in)
{
    in->length = in->prefixes = in->rex = 0;
    uint8_t byte = take_byte(in);
    KEEP_LOOP
    for (int i = 0; i < MAX_PREFIXES && common_prefixes[byte]; i++) {
        in->prefixes |= common_prefixes[byte];
        byte = take_byte(in);
        FORGET_MEMORY();
    }
    if ((byte & 0xf0) == 0x40) {
        in->rex = byte;
        byte = take_byte(in);
    }
    in->opcode = byte == 0x0f ? TWO_BYTES + take_byte(in) : byte;
    in->form = ELEMENT(common_forms, in->opcode);
}

INLINE void parse_address(struct common_instruction *in)
{
    uint8_t mode = in->modrm >> 6, base = in->modrm & 7;
    bool has_index_byte = base == X86_RSP;
    in->index = REG_ZERO;
    in->scale = 1;
    if (has_index_byte) {
        uint8_t byte = take_byte(in), index = (uint8_t)((byte >> 3 & 7) | (in->rex & REX_X) << 2);
        in->index = index == X86_RSP ? REG_ZERO : index;
        in->scale = (uint8_t)(1 << (byte >> 6));
        base = byte & 7;
    }
    in->base = (uint8_t)(base | (in->rex & REX_B) << 3);
    uint64_t size = (uint64_t)mode * mode; /* 0, 1 or 4 */
    if (!mode && base == X86_RBP) {
        in->base = has_index_byte ? REG_ZERO : REG_BIAS;
        size = 4;
    }
    in->displacement = take_number(in, size);
}

INLINE void parse_modrm(struct common_instruction *in)
{
    uint8_t modrm = in->modrm = take_byte(in), middle = modrm >> 3 & 7;
    in->registers[IN_REG] = (uint8_t)(middle | (in->rex & REX_R) << 1);
    in->registers[IN_RM] = (uint8_t)((modrm & 7) | (in->rex & REX_B) << 3);
    if (in->form.kind == COMMON_GROUP) {
        uint8_t size = in->form.layout & IS_BYTE;
        in->form = ELEMENT(common_groups, in->form.detail + (uint64_t)middle);
        in->form.layout |= size;
    } else if (in->form.detail == FROM_MODRM) {
        in->form.detail = middle;
    }
    if ((in->in_memory = modrm < 0xc0))
        parse_address(in);
}

/* Whether the prefixes leave the instruction what the table says it is. */
INLINE bool has_plain_prefixes(const struct common_instruction *in)
{
    uint8_t kind = in->form.kind, prefixes = in->prefixes;
    if (kind == COMMON_NOTHING) /* not PAUSE or an exchange with r8; of 0F 1E, only ENDBR64 */
        return in->opcode == 0x90    ? !(prefixes & PREFIX_REPEAT) && !(in->rex & REX_B)
               : in->opcode == 0x11e ? in->modrm == 0xfa
                                     : in->opcode == 0x11f || in->in_memory;
    if (!(prefixes & ~PREFIX_IGNORED))
        return true;
    if (prefixes & PREFIX_ADDRESS_SIZE && in->in_memory)
        return false;
    if (kind >= COMMON_VECTOR_MOVE) /* one at most */
        return !(prefixes & PREFIXES_THAT_CHOOSE & ((prefixes & PREFIXES_THAT_CHOOSE) - 1));
    /* CPUs disagree on 16-bit branches. Calls for thread-local storage override the prefix. */
    if (kind >= COMMON_PUSH && prefixes & PREFIX_SIZE && !(in->rex & REX_W))
        return false;
    if (kind == COMMON_STRING || kind == COMMON_SCAN)
        return !(prefixes & PREFIX_REPEAT_NOT);
    return kind >= COMMON_BRANCH_IF || !(prefixes & (PREFIX_REPEAT | PREFIX_REPEAT_NOT));
}

/* False if the bytes are not one of the common instructions. */
INLINE bool parse_common(struct common_instruction *in)
{
    parse_opcode(in);
    FORGET_MEMORY();
    in->in_memory = false;
    if (in->form.layout & HAS_MODRM)
        parse_modrm(in);
    FORGET_MEMORY();
    uint8_t layout = in->form.layout, kind = in->form.kind;
    uint64_t size = layout & IS_BYTE                                                    ? 1
                    : in->rex & REX_W || (kind >= COMMON_PUSH && kind <= COMMON_RETURN) ? 8
                    : in->prefixes & PREFIX_SIZE && kind < COMMON_PUSH                  ? 2
                                                                                        : 4;
    in->slack = (uint8_t)(64 - 8 * size);
    in->immediate = 0;
    if (layout & (HAS_IMM8 | HAS_IMM32 | HAS_IMM64))
        in->immediate = take_number(in, layout & HAS_IMM8                 ? 1
                                        : size == 8 && layout & HAS_IMM32 ? 4
                                                                          : size);
    FORGET_MEMORY();
    in->registers[IN_NOTHING] = in->registers[IN_IMMEDIATE] = REG_ZERO;
    in->registers[IN_OPCODE] = (uint8_t)((in->opcode & 7) | (in->rex & REX_B) << 3);
    in->registers[IN_RAX] = X86_RAX;
    in->registers[IN_RCX] = X86_RCX;
    in->registers[IN_ONE] = REG_ONE;
    if (in->in_memory && in->base == REG_BIAS)
        in->displacement += in->file_offset + in->length;
    /* With room for a vector's second half. */
    bool is_in_reach = !in->in_memory || in->displacement < INT32_MAX - 8;
    return kind != NOT_COMMON && in->length <= 15 && is_in_reach && has_plain_prefixes(in);
}
