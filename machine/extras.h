/* The micro-ops that only some instruction sets need. The ticks of the others leave them out. */
#pragma once

#include "machine/flags.h"
#include "machine/lanes.h"

INLINE uint64_t reverse_bits(uint64_t value)
{
    value = (value >> 1 & 0x5555555555555555) | (value & 0x5555555555555555) << 1;
    value = (value >> 2 & 0x3333333333333333) | (value & 0x3333333333333333) << 2;
    value = (value >> 4 & 0x0f0f0f0f0f0f0f0f) | (value & 0x0f0f0f0f0f0f0f0f) << 4;
    return __builtin_bswap64(value);
}

/* A signature is taken to be valid, and its pointer to be one of the process's own, in which these
 * bits are zero. Any other pointer faults when it is used. */
INLINE void run_signature_op(struct machine *m, const struct uop *u, uint32_t op)
{
    uint64_t bits = m->value[arch_conventions().signature_bits], a = m->value[u->a];
    if (m->unknown[arch_conventions().signature_bits])
        put(m, u, 0, 0xff);
    else if (op == OP_SIGN)
        put(m, u, a, m->unknown[u->a] | nonzero_bytes(bits));
    else
        put(m, u, a & ~bits, m->unknown[u->a] & nonzero_bytes(~bits));
}

INLINE void run_compare_if(struct machine *m, const struct uop *u)
{
    const struct condition *condition = arch_condition(u->detail);
    uint64_t slack = u->slack, doubt = m->flags_unknown & condition->reads;
    if (doubt || !(condition->holds >> m->flags & 1)) {
        set_flags(m, u->extra, doubt, 0);
        return;
    }
    uint64_t a = m->value[u->a] << slack, b = (m->value[u->b] + (uint64_t)u->imm) << slack;
    set_flags(m, u->scale < 0 ? difference_flags(a, b, a - b) : sum_flags(a, b, a + b),
              (m->unknown[u->a] | m->unknown[u->b]) & bytes_of(slack), 0);
}

/* The first, third and so on of a's elements, and then those of b. They have at most 32 bits. */
SCALAR_FUNCTION uint64_t even_elements(uint64_t a, uint64_t b, uint64_t slack)
{
    const uint64_t even_bytes = 0x00ff00ff00ff00ff, even_halves = 0x0000ffff0000ffff;
    if (slack >= 56) {
        a = (a & even_bytes) | (a & even_bytes) >> 8;
        b = (b & even_bytes) | (b & even_bytes) >> 8;
    }
    if (slack >= 48) {
        a = (a & even_halves) | (a & even_halves) >> 16;
        b = (b & even_halves) | (b & even_halves) >> 16;
    }
    return (uint32_t)a | b << 32;
}

INLINE void run_lane_pairs(struct machine *m, const struct uop *u)
{
    uint64_t slack = u->slack, width = (64 - slack) & 63;
    uint64_t a = spread_bytes(m->unknown[u->a]), b = spread_bytes(m->unknown[u->b]);
    uint64_t doubt = even_elements(a | a >> width, b | b >> width, slack);
    uint64_t even = even_elements(m->value[u->a], m->value[u->b], slack);
    uint64_t odd = even_elements(m->value[u->a] >> width, m->value[u->b] >> width, slack);
    struct elements e = elements_of(slack);
    put_lane(m, u, compute_elements(u, u->detail, e, even, odd),
             gather_bytes(nonzero_elements(e, doubt)));
}

/* Returns 1 if it ends the trace. */
FUNCTION int run_extra_op(struct machine *m, const struct uop *u)
{
    if (!m || !u)
        return 1;
    uint32_t op = op_of(u);
    uint64_t a = m->value[u->a], unknown = m->unknown[u->a];
    if (op == OP_EXPECT)
        return (unknown || m->unknown[u->b] || a != m->value[u->b]) && end_trace(m, END_CONDITION);
    if (op == OP_COMPARE_IF)
        run_compare_if(m, u);
    else if (op == OP_LANE_PAIRS)
        run_lane_pairs(m, u);
    else if (op == OP_REVERSE_BITS)
        put(m, u, reverse_bits(a) >> u->slack, any(unknown & bytes_of(u->slack)));
    else if (op != OP_FLAGS_UNLESS)
        run_signature_op(m, u, op);
    else if (unknown || !a)
        set_flags(m, (uint32_t)u->imm, unknown, 0);
    return 0;
}
