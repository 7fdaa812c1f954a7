/* Floats and doubles, in integer arithmetic. A tick cannot see the thread's rounding mode, so each
 * result is worked out rounded down and rounded up, and only the bytes on which the two agree are
 * known. Operands with unknown low bytes are intervals in the same way. Denormal numbers, which
 * the thread may treat as zero, give unknown results, as does arithmetic on infinity and NaN. */
#pragma once

#include "machine/flags.h"

#define DOUBLE_ONE_EXPONENT (UINT64_C(1) << 52)
#define DOUBLE_INFINITY (UINT64_C(0x7ff) << 52)
#define NOT_COMPUTED UINT64_MAX

enum { DOUBLE_BIAS = 1023, FLOAT_BIAS = 127, FLOAT_SHORTFALL = 52 - 23 };

/* A sign and the bounds of the magnitude, as the bits of doubles. */
struct interval {
    uint64_t negative, low, high;
    bool usable; /* its sign is known, and it holds no denormal number */
};

INLINE uint64_t widen_float(uint64_t bits)
{
    uint64_t rebias = bits >> 23 == 0xff ? 0x7ff - 0xff : DOUBLE_BIAS - FLOAT_BIAS;
    return (bits << FLOAT_SHORTFALL) + (bits >> 23 ? rebias << 52 : 0);
}

INLINE uint64_t narrow_to_float(uint64_t bits, uint64_t round_up)
{
    if (!bits || bits == NOT_COMPUTED)
        return bits;
    bits += -round_up & ((UINT64_C(1) << FLOAT_SHORTFALL) - 1);
    uint64_t narrow = (bits >> FLOAT_SHORTFALL) - ((uint64_t)(DOUBLE_BIAS - FLOAT_BIAS) << 23);
    return (narrow >> 23) - 1 < 0xfe ? narrow : NOT_COMPUTED;
}

FUNCTION int read_real(const struct machine *m, uint64_t reg, uint64_t slack, struct interval *x)
{
    if (!m || !x)
        return 0;
    uint64_t value = ELEMENT(m->value, reg) & bits_of(slack), magnitude = bits_of(slack + 1);
    uint64_t doubt = spread_bytes(ELEMENT(m->unknown, reg) & bytes_of(slack));
    x->negative = value >> (63 - slack);
    x->low = value & ~doubt & magnitude;
    x->high = (value | doubt) & magnitude;
    if (slack) {
        x->low = widen_float(x->low);
        x->high = widen_float(x->high);
    }
    x->usable = doubt <= magnitude && (x->low >= DOUBLE_ONE_EXPONENT || !x->high);
    return 0;
}

/* Writes a result whose magnitude lies between two doubles. */
FUNCTION int write_real(struct machine *m, const struct uop *u, uint64_t negative, uint64_t low,
                        uint64_t high)
{
    if (!m || !u)
        return 0;
    if (u->slack) {
        low = narrow_to_float(low, 0);
        high = narrow_to_float(high, 1);
    }
    uint64_t unknown = (UINT64_C(1) << (bit_length(low ^ high) + 7) / 8) - 1;
    put(m, u, negative << (63 - u->slack) | low,
        low == NOT_COMPUTED || high == NOT_COMPUTED ? 0xff : unknown);
    return 0;
}

/* The double next to `mantissa` * 2^`exponent`. `inexact` says that bits were lost already. */
SCALAR_FUNCTION uint64_t pack_double(uint64_t mantissa, int64_t exponent, uint64_t inexact,
                                     uint64_t round_up)
{
    if (!mantissa)
        return 0;
    uint64_t length = bit_length(mantissa);
    mantissa <<= (64 - length) & 63;
    int64_t biased = exponent + (int64_t)length - 1 + DOUBLE_BIAS;
    if (biased < 1 || biased > 0x7fd)
        return NOT_COMPUTED;
    return ((uint64_t)(biased - 1) << 52) + (mantissa >> 11) +
           (round_up & any(inexact | (mantissa & 0x7ff)));
}

/* Arithmetic on finite magnitudes. For subtraction, a is at least b. */
SCALAR_FUNCTION uint64_t compute_double(uint64_t op, uint64_t a, uint64_t b, uint64_t round_up)
{
    if (op == OP_REAL_ADD && a < b) {
        uint64_t smaller = a;
        a = b;
        b = smaller;
    }
    if (!b)
        return op == OP_REAL_DIVIDE ? NOT_COMPUTED : op == OP_REAL_MULTIPLY ? 0 : a;
    if (!a)
        return 0;
    uint64_t a_mantissa = a % DOUBLE_ONE_EXPONENT + DOUBLE_ONE_EXPONENT;
    uint64_t b_mantissa = b % DOUBLE_ONE_EXPONENT + DOUBLE_ONE_EXPONENT;
    int64_t a_exponent = (int64_t)(a >> 52) - DOUBLE_BIAS - 52;
    int64_t b_exponent = (int64_t)(b >> 52) - DOUBLE_BIAS - 52;
    if (op == OP_REAL_MULTIPLY)
        return pack_double(multiply_high(a_mantissa << 11, b_mantissa << 11),
                           a_exponent + b_exponent + 42, a_mantissa * b_mantissa << 22 >> 1,
                           round_up);
    if (op == OP_REAL_DIVIDE) {
        uint64_t quotient = 0;
        for (int digits = 0; digits < 6; digits++) {
            quotient = quotient << 11 | a_mantissa / b_mantissa;
            a_mantissa = a_mantissa % b_mantissa << 11;
        }
        return pack_double(quotient, a_exponent - b_exponent - 55, a_mantissa >> 1, round_up);
    }
    uint64_t gap = a_exponent - b_exponent < 63 ? (uint64_t)(a_exponent - b_exponent) : 63;
    uint64_t aligned = b_mantissa << 10 >> gap, lost = (b_mantissa << 10) - (aligned << gap);
    a_mantissa <<= 10;
    return pack_double(op == OP_REAL_ADD ? a_mantissa + aligned
                                         : a_mantissa - aligned - (any(lost) & 1),
                       a_exponent - 10, lost, round_up);
}

INLINE bool is_finite(const struct interval *x)
{
    return x->usable && x->high < DOUBLE_INFINITY;
}

INLINE int unknown_result(struct machine *m, const struct uop *u)
{
    put(m, u, 0, 0xff);
    return 0;
}

INLINE int run_real_arithmetic(struct machine *m, const struct uop *u, uint32_t op,
                               struct interval a, struct interval b)
{
    if (!is_finite(&a) || !is_finite(&b))
        return unknown_result(m, u);
    uint64_t negative = a.negative ^ b.negative;
    if (op == OP_REAL_ADD || op == OP_REAL_SUBTRACT) {
        b.negative ^= op == OP_REAL_SUBTRACT;
        op = a.negative == b.negative ? OP_REAL_ADD : OP_REAL_SUBTRACT;
        if (a.low < b.low) {
            struct interval smaller = a;
            a = b;
            b = smaller;
        }
        /* Even the sign of an exact zero depends on the rounding mode. */
        if (op == OP_REAL_SUBTRACT && a.low <= b.high)
            return unknown_result(m, u);
        negative = a.negative;
    }
    bool falls_with_b = op == OP_REAL_SUBTRACT || op == OP_REAL_DIVIDE;
    uint64_t low = compute_double(op, a.low, falls_with_b ? b.high : b.low, 0);
    uint64_t high = compute_double(op, a.high, falls_with_b ? b.low : b.high, 1);
    return write_real(m, u, negative, low, high);
}

/* One of REAL_LESS and its kin, or 0 if that is not known. */
INLINE uint32_t compare_reals(const struct interval *a, const struct interval *b)
{
    if (!a->usable || !b->usable)
        return 0;
    if (a->low > DOUBLE_INFINITY || b->low > DOUBLE_INFINITY)
        return REAL_UNORDERED;
    if (a->high > DOUBLE_INFINITY || b->high > DOUBLE_INFINITY)
        return 0;
    int64_t a_least = (int64_t)(a->negative ? -a->high : a->low);
    int64_t a_most = (int64_t)(a->negative ? -a->low : a->high);
    int64_t b_least = (int64_t)(b->negative ? -b->high : b->low);
    int64_t b_most = (int64_t)(b->negative ? -b->low : b->high);
    if (a_most < b_least)
        return REAL_LESS;
    if (a_least > b_most)
        return REAL_GREATER;
    return a_least == a_most && b_least == b_most ? REAL_EQUAL : 0;
}

INLINE int run_real_comparison(struct machine *m, const struct uop *u, uint32_t op, uint32_t order)
{
    if (op == OP_REAL_COMPARE) {
        set_flags(m, arch_real_flags(order), !order, 0);
        return 0;
    }
    if (!order)
        return unknown_result(m, u);
    bool holds = order & (uint32_t)u->imm;
    uint8_t chosen = holds ? u->a : u->b;
    if (op == OP_REAL_TEST)
        put(m, u, holds ? UINT64_MAX : 0, 0);
    else
        put(m, u, m->value[chosen], m->unknown[chosen]);
    return 0;
}

/* A magnitude below 2^63 as a whole number, rounded down or up. */
INLINE uint64_t whole_part(uint64_t bits, uint64_t round_up)
{
    if (bits >> 52 < DOUBLE_BIAS)
        return bits ? round_up : 0;
    uint64_t mantissa = bits << 11 | UINT64_C(1) << 63, places = (bits >> 52) - DOUBLE_BIAS;
    return (mantissa >> ((63 - places) & 63)) + (mantissa << ((places + 1) & 63) ? round_up : 0);
}

INLINE int run_real_to_whole(struct machine *m, const struct uop *u, uint32_t op, struct interval a)
{
    uint64_t slack = op == OP_REAL_ROUND ? 0 : u->detail;
    uint64_t round_up = op == OP_REAL_ROUND && u->imm == (a.negative ? 1 : 2);
    uint64_t whole = whole_part(a.low, round_up);
    bool known = a.usable && a.high >> 52 < DOUBLE_BIAS + 63 - slack &&
                 whole == whole_part(a.high, round_up);
    if (op == OP_REAL_ROUND) {
        uint64_t bits = known ? pack_double(whole, 0, 0, 0) : NOT_COMPUTED;
        return write_real(m, u, a.negative, bits, bits);
    }
    m->value[u->dst] = (a.negative ? -whole : whole) & bits_of(slack);
    m->unknown[u->dst] = known ? 0 : (uint8_t)bytes_of(slack);
    return 0;
}

FUNCTION int run_real_op(struct machine *m, const struct uop *u)
{
    if (!m || !u)
        return 1;
    uint32_t op = op_of(u);
    if (op == OP_REAL_FROM_INTEGER) {
        uint64_t value = m->value[u->a], sign = -(value >> 63), magnitude = (value ^ sign) - sign;
        if (m->unknown[u->a])
            return unknown_result(m, u);
        return write_real(m, u, sign & 1, pack_double(magnitude, 0, 0, 0),
                          pack_double(magnitude, 0, 0, 1));
    }
    struct interval a = {0}, b = {0};
    read_real(m, u->a, op == OP_REAL_RESIZE ? 32U - u->slack : u->slack, &a);
    if (op == OP_REAL_RESIZE)
        return is_finite(&a) ? write_real(m, u, a.negative, a.low, a.high) : unknown_result(m, u);
    if (op == OP_REAL_TO_INTEGER || op == OP_REAL_ROUND)
        return run_real_to_whole(m, u, op, a);
    read_real(m, u->b, u->slack, &b);
    if (op >= OP_REAL_COMPARE)
        return run_real_comparison(m, u, op, compare_reals(&a, &b));
    return run_real_arithmetic(m, u, op, a, b);
}
