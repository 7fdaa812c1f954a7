/* Micro-ops: what a translator writes and the interpreter runs. They hold file offsets, never
 * runtime addresses, so one translation serves every process that maps the file. */
#pragma once

#include "machine/bits.h"

/* The register file: 64-bit values, each byte of which is known or unknown. A vector register is
 * a row of such lanes. The instruction set decides what lies below REG_SCRATCH. */
enum {
    REG_SCRATCH = 216, /* temporaries, dead between instructions */
    REG_ZERO = 248,
    REG_ONE,
    REG_ALL_ONES,
    REG_UNKNOWN,
    REG_BIAS,   /* runtime address minus file offset, for the running code */
    REG_THREAD, /* the base of thread-local storage */
    REG_SINK,   /* written, never read */
    REG_COUNT = 256,
};

enum {
    FLAG_CARRY = 1,
    FLAG_ZERO = 2,
    FLAG_SIGN = 4,
    FLAG_OVERFLOW = 8,
    FLAG_OWN = 16, /* the instruction set's own, which only the comparison of reals computes */
    FLAG_ALL = 31,
};

/* A branch op's `b`: one of these or, for a call, the length of its instruction. */
enum { BRANCH_JUMP = 0, BRANCH_RETURN = 0xff };

/* Where an instruction set `branches_on_bits`, these stand in for a condition, and test a. */
enum {
    IF_ANY_BIT = 0x20, /* with 1 added, among the low 32 */
    IF_BIT = 0x80,     /* plus its position */
    IF_NOT = 0x40,     /* added to either */
};

/* How two reals compare. */
enum { REAL_LESS = 1, REAL_EQUAL = 2, REAL_GREATER = 4, REAL_UNORDERED = 8 };

/* Below, `sum` is a + b * scale + imm, and `operand` is b + imm. A result loses its top `slack`
 * bits, which become zero. An op that sets flags leaves those in `detail` unknown. Conditions have
 * the instruction set's numbers. Where calls push their return address, OP_LINK is also a store.
 * Where there are pairs, a load or store with `extra` also moves register `extra` - 1, which lies
 * next in memory. */
enum op {
    /* The frequent ones, which the interpreter's main loop handles itself. */
    OP_LINEAR,    /* dst = sum; `extra` is 0xff, or 0 for a plain copy */
    OP_LOAD,      /* dst = memory[sum]; a base register moves by `adjust` */
    OP_STORE,     /* memory[sum] = dst; likewise */
    OP_LINK,      /* dst = the address `extra` bytes on, the op after next; forgets the flags */
    OP_SUBTRACT,  /* dst = a - operand, with flags */
    OP_ADD,       /* dst = a + operand, with flags */
    OP_LOGIC,     /* dst = a `logic` operand, with flags; `extra` has the bytes that matter */
    OP_BITWISE,   /* the same without flags */
    OP_BRANCH_IF, /* to the file offset imm, if the condition in `dst` holds */
    OP_BRANCH,
    OP_BRANCH_TO, /* to the runtime address a; forgets the flags */
    OP_FIELD,     /* dst = a << `detail` >> `extra`, signed; imm has the bytes of a that matter */
    OP_SELECT,    /* dst = the condition in `detail` ? a : b */
    OP_MERGE,     /* a's low bytes replace those of b from byte `detail` on, giving dst */
    OP_MULTIPLY,  /* dst = a * operand */

    /* Control. */
    OP_STOP,     /* ends the trace for the cause in imm */
    OP_CONTINUE, /* ends a run of ops: goes on at `offset`, which is no branch */
    OP_FENCE,    /* later loads see other threads' stores */
    OP_FILL,     /* `detail` registers from dst on = a; repeated imm times, `extra` apart */
    OP_FORGET_FLAGS,
    OP_REPEAT, /* stores a, or if `detail` copies from the address a, b times at the address dst */

    /* Rarer integer work. */
    OP_CONSTANT, /* dst = `constant` */
    OP_ADD_CARRY,
    OP_SUBTRACT_BORROW,
    OP_SHIFT_LEFT, /* by the operand; these three set flags if `extra` is set */
    OP_SHIFT_RIGHT,
    OP_SHIFT_SIGNED,
    OP_ROTATE_LEFT,   /* or right, if `scale` is negative */
    OP_MULTIPLY_HIGH, /* signed if `scale` is negative; sets flags if `extra` is set */
    OP_DIVIDE,        /* dst:a / b, likewise signed: the quotient to a, the remainder to dst */
    OP_TEST_BIT,      /* carry = bit `operand` of a; keeps zero, and the flags in `detail` */
    OP_TEST_BOTH,     /* zero = !a, carry = !b */
    OP_SWAP_BYTES,
    OP_COUNT_ONES,
    OP_LOWEST_BIT,  /* its position; unknown for 0, or the width if `extra` is set */
    OP_HIGHEST_BIT, /* its position; unknown for 0, or -1 if `extra` is set */
    OP_KEEP_LOW_BITS,

    /* On each element of a lane; an element has 64 - `slack` bits. Signed if `scale` < 0. */
    OP_LANE_ADD,
    OP_LANE_SUBTRACT,
    OP_LANE_SUBTRACT_TO_ZERO,
    OP_LANE_MULTIPLY, /* 32-bit elements */
    OP_LANE_EQUAL,
    OP_LANE_GREATER,
    OP_LANE_MINIMUM,
    OP_LANE_MAXIMUM,
    OP_LANE_SHIFT_LEFT, /* by imm, which is below the element's width */
    OP_LANE_SHIFT_RIGHT,
    OP_LANE_SPLAT,   /* a's lowest element in each */
    OP_LANE_SIGNS,   /* dst = b | the top bits of a's elements << imm & register `detail` */
    OP_LANE_BLEND,   /* a's elements replace dst's where b has bits, from bit imm on */
    OP_LANE_PICK,    /* bytes of b:a by imm's hex digits; zero where `detail` has bits */
    OP_LANE_SHUFFLE, /* bytes of lane a and the next by b's bytes; zero where those are negative */

    /* On one float (slack 32) or double (slack 0). */
    OP_REAL_ADD,
    OP_REAL_SUBTRACT,
    OP_REAL_MULTIPLY,
    OP_REAL_DIVIDE,
    OP_REAL_RESIZE,       /* from the other size */
    OP_REAL_FROM_INTEGER, /* 64 bits, signed */
    OP_REAL_TO_INTEGER,   /* truncates; the integer's slack is in `detail` */
    OP_REAL_ROUND,        /* to a whole number: imm 1 is down, 2 up, 3 towards zero */
    OP_REAL_COMPARE,      /* sets flags */
    OP_REAL_TEST,         /* dst = all ones if the comparison is among imm's, else 0 */
    OP_REAL_CHOOSE,       /* dst = a if the comparison is among imm's, else b */

    /* Only where an instruction set `has_extra_ops`. */
    OP_FLAGS_UNLESS, /* flags = imm, unless a is 1 */
    OP_COMPARE_IF, /* flags of a + operand * scale if the condition in `detail` holds, else `extra`
                    */
    OP_LANE_PAIRS, /* the lane op `detail` on each two neighbours among a's elements and then b's */
    OP_EXPECT,     /* ends the trace unless a is known to equal b */
    OP_REVERSE_BITS,
    OP_SIGN,  /* dst = the pointer a, with a signature that no tick can compute */
    OP_STRIP, /* dst = the pointer a, without its signature */
};

enum { LOGIC_AND = 1, LOGIC_XOR = 2, LOGIC_OR = 3 };

/* Set in `op` on the first micro-op of each instruction. */
enum { OP_STARTS_INSTRUCTION = 0x80 };

struct uop {
    uint8_t op;
    uint8_t dst, a, b; /* registers */
    uint32_t offset;   /* the instruction's file offset */
    union {
        uint64_t constant;
        struct {
            int32_t imm;
            union {
                uint32_t link; /* a direct branch's target op, once a tick has found it */
                struct {
                    union {
                        int8_t scale;
                        uint8_t logic;
                    };
                    uint8_t slack;
                    union {
                        uint8_t detail;
                        int8_t adjust;
                    };
                    uint8_t extra;
                };
            };
        };
    };
};

INLINE uint32_t op_of(const struct uop *u)
{
    return u->op & (OP_STARTS_INSTRUCTION - 1);
}

/* Makes an OP_FIELD take `width` bits of a from bit `start` on, extended by their sign or by
 * zeroes. */
INLINE void shape_field(struct uop *u, uint64_t start, uint64_t width, bool is_signed)
{
    if (!is_signed && u->slack < 64 - width)
        u->slack = (uint8_t)(64 - width);
    u->detail = (uint8_t)(64 - start - width);
    u->extra = (uint8_t)(64 - width);
    u->imm = (1 << (start + width + 7) / 8) - (1 << start / 8);
}

/* Makes an OP_FIELD, or a cheaper op, shift a left by less than its width. */
INLINE void shape_shift_left(struct uop *u, uint64_t count)
{
    if (count < 7) {
        u->op = OP_LINEAR;
        u->b = u->a;
        u->a = REG_ZERO;
        u->scale = (int8_t)(1 << count);
        u->extra = 0xff;
    } else {
        u->detail = (uint8_t)count;
        u->imm = (int32_t)bytes_of(u->slack + count);
    }
}
