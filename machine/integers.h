/* The rarer integer micro-ops. One unknown byte in an operand makes the whole result unknown. */
#pragma once

#include "machine/flags.h"

struct operands {
    uint64_t a, b; /* cut to size; b includes imm */
    uint64_t slack, width;
    uint64_t a_unknown, b_unknown; /* 0 or all ones */
};

INLINE void run_with_carry(struct machine *m, const struct uop *u, struct operands in, bool adds)
{
    uint64_t carry = (m->flags & FLAG_CARRY) ^ (!adds && !arch_conventions().carry_is_borrow);
    uint64_t unknown = in.a_unknown | in.b_unknown | any(m->flags_unknown & FLAG_CARRY);
    uint64_t result = adds ? in.a + in.b + carry : in.a - in.b - carry;
    uint64_t a = in.a << in.slack, b = in.b << in.slack, top = result << in.slack;
    set_flags(m, adds ? sum_flags(a, b, top) : difference_flags(a, b, top), unknown & 1, FLAG_OWN);
    put(m, u, result, unknown);
}

INLINE void run_shift(struct machine *m, const struct uop *u, struct operands in, uint32_t op)
{
    uint64_t count = in.b & (in.slack ? 31 : 63), result, last_out;
    uint64_t count_unknown = any(m->unknown[u->b] & 1), unknown = in.a_unknown | count_unknown;
    if (op == OP_SHIFT_LEFT) {
        result = in.a << count;
        last_out = in.a >> ((in.width - count) & 63);
    } else if (op == OP_ROTATE_LEFT) {
        count = (u->scale < 0 ? -count : count) & (in.width - 1);
        result = in.a << count | in.a >> ((in.width - count) & 63);
        last_out = 0;
    } else {
        uint64_t a = op == OP_SHIFT_SIGNED ? sign_extend(in.a, in.slack) : in.a;
        result = op == OP_SHIFT_SIGNED ? (uint64_t)((int64_t)a >> count) : a >> count;
        last_out = a >> ((count - 1) & 63);
    }
    if (u->extra && (count | count_unknown))
        set_flags(m, result_flags(result << in.slack) | (last_out & FLAG_CARRY), unknown & 1,
                  FLAG_OWN | FLAG_OVERFLOW | (count >= in.width ? FLAG_CARRY : 0));
    put(m, u, result, unknown);
}

INLINE void run_multiply_high(struct machine *m, const struct uop *u, struct operands in)
{
    bool is_signed = u->scale < 0;
    uint64_t a = is_signed ? sign_extend(in.a, in.slack) : in.a;
    uint64_t b = is_signed ? sign_extend(in.b, in.slack) : in.b;
    uint64_t high = in.slack ? a * b >> in.width : multiply_high(a, b);
    if (is_signed && !in.slack)
        high -= (-(a >> 63) & b) + (-(b >> 63) & a);
    uint64_t expected = is_signed ? -(a * b << in.slack >> 63) : 0;
    uint64_t unknown = in.a_unknown | in.b_unknown;
    if (u->extra)
        set_flags(m, (high ^ expected) << in.slack ? FLAG_CARRY | FLAG_OVERFLOW : 0, unknown & 1,
                  FLAG_ZERO | FLAG_SIGN | FLAG_OWN);
    put(m, u, high, unknown);
}

/* Dividends that need their upper half give unknown results. */
INLINE void run_divide(struct machine *m, const struct uop *u, struct operands in)
{
    uint64_t a_sign = u->scale < 0 ? -(in.a << in.slack >> 63) : 0;
    uint64_t b_sign = u->scale < 0 ? -(in.b << in.slack >> 63) : 0;
    uint64_t a = ((in.a ^ a_sign) - a_sign) & bits_of(in.slack);
    uint64_t b = ((in.b ^ b_sign) - b_sign) & bits_of(in.slack);
    uint64_t unknown = in.a_unknown | in.b_unknown | any(m->unknown[u->dst] & bytes_of(in.slack));
    if (!b || (m->value[u->dst] ^ a_sign) << in.slack) {
        unknown = UINT64_MAX;
        b = 1;
    }
    uint64_t quotient = a / b, remainder = a - quotient * b;
    put(m, u, (remainder ^ a_sign) - a_sign, unknown);
    m->value[u->a] = ((quotient ^ a_sign ^ b_sign) - (a_sign ^ b_sign)) & bits_of(in.slack);
    m->unknown[u->a] = m->unknown[u->dst];
}

INLINE void run_find_bit(struct machine *m, const struct uop *u, struct operands in, bool lowest)
{
    uint64_t position =
        lowest ? count_ones(opaque(in.a - 1) & ~in.a & bits_of(in.slack)) : bit_length(in.a) - 1;
    put(m, u, position, in.a_unknown);
    /* Given 0, the CPU may leave the whole register as it was. */
    if (!u->extra && (!in.a || in.a_unknown))
        m->unknown[u->dst] = 0xff;
}

FUNCTION int run_integer_op(struct machine *m, const struct uop *u)
{
    if (!m || !u)
        return 1;
    uint32_t op = op_of(u);
    if (op == OP_CONSTANT) {
        set_register(m, u->dst, u->constant);
        return 0;
    }
    uint64_t slack = u->slack;
    struct operands in = {
        .a = m->value[u->a] & bits_of(slack),
        .b = (m->value[u->b] + (uint64_t)u->imm) & bits_of(slack),
        .slack = slack,
        .width = 64 - slack,
        .a_unknown = any(m->unknown[u->a] & bytes_of(slack)),
        .b_unknown = any(m->unknown[u->b] & bytes_of(slack)),
    };
    uint64_t unknown = in.a_unknown | in.b_unknown;
    switch (op) {
    case OP_ADD_CARRY:
    case OP_SUBTRACT_BORROW:
        run_with_carry(m, u, in, op == OP_ADD_CARRY);
        break;
    case OP_MULTIPLY_HIGH:
        run_multiply_high(m, u, in);
        break;
    case OP_DIVIDE:
        run_divide(m, u, in);
        break;
    case OP_TEST_BIT: {
        uint32_t kept = FLAG_ZERO | u->detail;
        m->flags = (m->flags & kept) | (in.a >> (in.b & (in.width - 1)) & FLAG_CARRY);
        m->flags_unknown =
            (m->flags_unknown & kept) | (unknown & FLAG_CARRY) | (FLAG_ALL & ~FLAG_CARRY & ~kept);
        break;
    }
    case OP_TEST_BOTH:
        m->flags = (in.a ? 0 : FLAG_ZERO) | (in.b ? 0 : FLAG_CARRY);
        m->flags_unknown =
            (uint32_t)((in.a_unknown & FLAG_ZERO) | (in.b_unknown & FLAG_CARRY) | u->detail);
        break;
    case OP_SWAP_BYTES:
        put(m, u, __builtin_bswap64(in.a) >> slack, unknown);
        break;
    case OP_COUNT_ONES:
        put(m, u, count_ones(in.a), unknown);
        break;
    case OP_LOWEST_BIT:
    case OP_HIGHEST_BIT:
        run_find_bit(m, u, in, op == OP_LOWEST_BIT);
        break;
    case OP_KEEP_LOW_BITS:
        put(m, u, (in.b & 0xff) < in.width ? in.a & ~(UINT64_MAX << (in.b & 63)) : in.a, unknown);
        break;
    default:
        run_shift(m, u, in, op);
    }
    return 0;
}
