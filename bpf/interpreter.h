/* Run-ahead: interprets a thread's next instructions and records the branches that they take.
 * Where the path would depend on an unknown value, the trace ends.
 *
 * Returns and mispredicted dispatch are what cost, so the frequent ops are inlined in one loop and
 * few in kind, with no branches inside. */
#pragma once

#include "bpf/clock_calls.h"
#include "bpf/integers.h"
#include "bpf/lanes.h"
#include "bpf/outer_frame.h"
#include "bpf/own_ops.h"
#include "bpf/reals.h"

/* A trace of FULL_INSTRUCTIONS counts as whole, and may take until LONGEST_TICK_NS for that. It
 * goes on while it is quick, because the interrupt costs as much as a thousand instructions. */
enum {
    FULL_INSTRUCTIONS = 1024,
    MOST_INSTRUCTIONS = 2048,
    USUAL_TICK_NS = 60000,
    LONGEST_TICK_NS = 85000,
};

enum {
    BURST_OPS = 32,
    BURSTS_PER_CLOCK_READ = 2,
    MAX_BURSTS = 256,
    MAX_REPEAT_BYTES = 512, /* longer copies only make their destination unknown */
    MAX_FILL = 8,
    MAX_FILL_ROWS = 16,
};

INLINE int record_branch(struct machine *m, location from, location to, uint32_t kind)
{
    uint32_t count = m->trace.branch_count;
    ELEMENT(m->trace.branches, count) = (struct branch){from, to, kind};
    m->trace.branch_count = count + 1;
    return 0;
}

/* A branch whose target's op is not at hand. */
FUNCTION int branch_far(struct machine *m, struct uop *u, uint64_t runtime_address)
{
    if (!m || !u)
        return 1;
    location from = m->file | u->offset, expected = m->file | (uint32_t)u->imm;
    uint32_t number = m->pc, kind = u->b;
    location to = go_on_to(m, u->offset, runtime_address);
    uint64_t return_address = to ? 0 : pass_clock_call(m, runtime_address);
    if (return_address) {
        m->trace.end = END_COUNT;
        record_branch(m, from, NO_LOCATION, kind);
        kind = BRANCH_RETURN;
        from = NO_LOCATION;
        to = go_to(m, return_address);
        expected = NO_LOCATION;
    }
    if (!to) {
        m->lost_target = m->trace.end == END_FOREIGN_CODE;
        m->trace.stop = from;
        m->pc = 0;
        return 1;
    }
    record_branch(m, from, to, kind);
    if (has_ended(m)) {
        m->trace.stop = to;
        return 1;
    }
    if (op_of(u) != OP_BRANCH_TO && to == expected)
        link_op(m, u, number);
    return 0;
}

/* Goes on at the next instruction, which lies in another run or outside the window. */
FUNCTION int fall_through(struct machine *m, uint32_t file_offset)
{
    if (!m)
        return 1;
    location expected = m->file | file_offset;
    location place = go_on_to(m, file_offset, m->value[REG_BIAS] + file_offset);
    if (place == expected && !has_ended(m))
        return 0;
    m->pc = 0;
    m->trace.stop = place == expected ? place : NO_LOCATION;
    return has_ended(m) || end_trace(m, END_FOREIGN_CODE);
}

/* One step of a string copy or fill. The op stays current until its count is 0. */
FUNCTION int run_repeat(struct machine *m, const struct uop *u)
{
    if (!m || !u)
        return 1;
    uint64_t size = 8 - u->slack / 8U, count = m->value[u->b], to = m->value[u->dst];
    uint64_t value = m->value[u->a], unknown = m->unknown[u->a], bytes = count * size;
    if (m->unknown[u->dst] | m->unknown[u->b] | (u->detail ? unknown : 0) | count >> 48)
        return end_trace(m, END_ADDRESS);
    if (!count) {
        m->pc++;
        return 0;
    }
    if (bytes > MAX_REPEAT_BYTES) {
        if (forget_memory(m, to, to + bytes))
            return 1;
    } else {
        bytes = bytes >= 8 && (!u->detail || to - value >= 8) ? 8 : size;
        if (u->detail) {
            unknown = load(m, value, 64 - 8 * bytes);
            value = m->loaded;
        } else {
            value = (value & bits_of(u->slack)) * elements_of(u->slack).low;
            unknown = any(unknown & bytes_of(u->slack));
        }
        if (store(m, to, 64 - 8 * bytes, value, unknown))
            return 1;
    }
    m->value[u->dst] += bytes;
    m->value[u->a] += u->detail ? bytes : 0;
    m->value[u->b] -= bytes / size;
    m->trace.instructions -= u->op >> 7; /* it is counted again */
    return 0;
}

FUNCTION int fill_row(struct machine *m, uint64_t first, uint64_t count, uint64_t source)
{
    if (!m)
        return 1;
    KEEP_LOOP
    for (uint64_t i = 0; i < MAX_FILL && i < count; i++) {
        ELEMENT(m->value, first + i) = ELEMENT(m->value, source);
        ELEMENT(m->unknown, first + i) = ELEMENT(m->unknown, source);
    }
    return 0;
}

FUNCTION int run_control_op(struct machine *m, const struct uop *u)
{
    if (!m || !u)
        return 1;
    switch (op_of(u)) {
    case OP_FENCE:
        if (fence(m))
            return 1;
        break;
    case OP_FORGET_FLAGS:
        m->flags_unknown |= u->detail;
        break;
    case OP_FILL:
        KEEP_LOOP
        for (int32_t row = 0; row < MAX_FILL_ROWS && row < u->imm; row++)
            fill_row(m, u->dst + (uint64_t)row * u->extra, u->detail, u->a);
        break;
    default:
        return end_trace(m, (enum trace_end)u->imm);
    }
    m->pc++;
    return 0;
}

/* Loads and stores that are not compact, or that have no line. */
FUNCTION int access_slowly(struct machine *m, const struct uop *u, uint64_t address,
                           uint64_t address_unknown)
{
    if (!m || !u || has_ended(m))
        return 1;
    if (op_of(u) == OP_LOAD) {
        uint64_t unknown = address_unknown ? 0xff : load(m, address, u->slack);
        m->value[REG_STACK] += (uint64_t)u->adjust;
        if (address_unknown && u->adjust)
            m->unknown[REG_STACK] = 0xff;
        put(m, u, m->loaded, unknown);
        return has_ended(m);
    }
    if (address_unknown)
        return end_trace(m, END_ADDRESS);
    if (store(m, address, u->slack, m->value[u->dst], m->unknown[u->dst]))
        return 1;
    m->value[REG_STACK] += (uint64_t)u->adjust;
    return 0;
}

/* Puts the return address in the op's `dst`, and notes its op for the return. */
INLINE void prepare_return(struct machine *m, const struct uop *u)
{
    uint32_t file_offset = u->offset + u->extra;
    remember_target(m, m->file | file_offset, m->pc + 2);
    m->value[u->dst] = m->value[REG_BIAS] + file_offset;
    m->unknown[u->dst] = 0;
    m->flags_unknown = FLAG_ALL;
}

INLINE int run_access(struct machine *m, const struct uop *u, uint32_t op, uint64_t address,
                      uint64_t unknown)
{
    if (op == OP_PUSH_RETURN)
        prepare_return(m, u);
    struct line *line;
    if (UNLIKELY(unknown || !is_compact(address, u->slack) || !(line = line_at(m, address))))
        return access_slowly(m, u, address, unknown);
    if (op == OP_LOAD) {
        m->value[REG_STACK] += (uint64_t)u->adjust;
        put(m, u, line_value(line, address), line_unknown(line, address));
    } else {
        line_store(line, address, u->slack, m->value[u->dst], m->unknown[u->dst]);
        m->value[REG_STACK] += (uint64_t)u->adjust;
    }
    return 0;
}

INLINE void run_arithmetic(struct machine *m, const struct uop *u, uint32_t op)
{
    uint64_t slack = u->slack, result, flags;
    uint64_t a = m->value[u->a], b = m->value[u->b] + (uint64_t)u->imm;
    uint64_t unknown = (m->unknown[u->a] | m->unknown[u->b]) & bytes_of(slack);
    if (op <= OP_ADD) {
        result = op == OP_SUBTRACT ? a - b : a + b;
        flags = op == OP_SUBTRACT ? difference_flags(a << slack, b << slack, result << slack)
                                  : sum_flags(a << slack, b << slack, result << slack);
        unknown |= -unknown & 0xff;
    } else {
        uint64_t logic = opaque(u->logic);
        result = (a & b & opaque(-(logic & 1))) | ((a ^ b) & -(logic >> 1));
        flags = result_flags(result << slack);
        unknown &= u->extra;
    }
    put(m, u, result, unknown);
    if (op != OP_BITWISE)
        set_flags(m, flags, unknown, u->detail);
}

INLINE int run_branch(struct machine *m, struct uop *u, uint32_t op)
{
    if (op == OP_BRANCH_IF) {
        const struct condition *condition = &ELEMENT(conditions, u->dst);
        if (UNLIKELY(m->flags_unknown & condition->reads))
            return end_trace(m, END_CONDITION);
        if (!(condition->holds >> m->flags & 1)) {
            m->pc++;
            return 0;
        }
    }
    uint64_t file_offset = (uint64_t)u->imm;
    uint32_t next = u->link;
    if (op == OP_BRANCH_TO) {
        if (UNLIKELY(m->unknown[u->a]))
            return end_trace(m, END_TARGET);
        m->flags_unknown = FLAG_ALL;
        if (UNLIKELY(m->value[REG_STACK] > m->outer_stack) && u->b == BRANCH_RETURN)
            enter_outer_frame(m, m->value[u->a]);
        file_offset = m->value[u->a] - m->value[REG_BIAS];
        next = recall_target(m, m->file | file_offset);
    }
    if (UNLIKELY(!next || !in_window(m, file_offset)))
        return branch_far(m, u, m->value[REG_BIAS] + file_offset);
    m->pc = next;
    return record_branch(m, m->file | u->offset, m->file | file_offset, u->b);
}

INLINE void run_shaping(struct machine *m, const struct uop *u, uint32_t op)
{
    uint64_t a = m->value[u->a], b = m->value[u->b];
    uint64_t a_unknown = m->unknown[u->a], b_unknown = m->unknown[u->b];
    if (op == OP_FIELD) {
        put(m, u, (uint64_t)((int64_t)(a << u->detail) >> u->extra),
            any(a_unknown & (uint32_t)u->imm));
    } else if (op == OP_SELECT) {
        const struct condition *condition = &ELEMENT(conditions, u->detail);
        uint64_t first = opaque(-(uint64_t)(condition->holds >> m->flags & 1));
        put(m, u, b ^ ((a ^ b) & first),
            (b_unknown ^ ((a_unknown ^ b_unknown) & first)) |
                any(m->flags_unknown & condition->reads));
    } else if (op == OP_MERGE) {
        uint64_t byte = u->detail;
        m->value[u->dst] = b ^ ((b ^ a << 8 * byte) & bits_of(u->slack) << 8 * byte);
        m->unknown[u->dst] =
            (uint8_t)(b_unknown ^ ((b_unknown ^ a_unknown << byte) & bytes_of(u->slack) << byte));
    } else {
        uint64_t unknown = a_unknown | b_unknown;
        put(m, u, a * (b + (uint64_t)u->imm), unknown | -unknown);
    }
}

/* Runs the op at m->pc. If that ends the trace, m->pc stays. */
INLINE int step(struct machine *m)
{
    struct uop *u = host_op(m->pc);
    if (UNLIKELY(!u))
        return end_trace(m, END_INSTRUCTION);
    if (UNLIKELY(!in_window(m, u->offset)))
        return fall_through(m, u->offset);
    uint32_t op = op_of(u);
    m->trace.instructions += u->op >> 7;
    FORGET_MEMORY(); /* so that each kind of op loads only what it needs */
    if (op <= OP_PUSH_RETURN) {
        uint64_t sum = m->value[u->a] + m->value[u->b] * (uint64_t)u->scale + (uint64_t)u->imm;
        uint64_t unknown = m->unknown[u->a] | m->unknown[u->b];
        if (op == OP_LINEAR)
            put(m, u, sum, unknown | (-unknown & u->extra));
        else if (run_access(m, u, op, sum, unknown))
            return 1;
    } else if (op <= OP_BITWISE) {
        run_arithmetic(m, u, op);
    } else if (op <= OP_BRANCH_TO) {
        return run_branch(m, u, op);
    } else if (op <= OP_MULTIPLY) {
        run_shaping(m, u, op);
    } else if (op == OP_CONTINUE) {
        return fall_through(m, u->offset);
    } else if (op == OP_REPEAT) {
        return run_repeat(m, u);
    } else if (op < OP_REPEAT) {
        return run_control_op(m, u);
    } else if (op < OP_LANE_ADD) {
        run_integer_op(m, u);
    } else if (op < OP_REAL_ADD) {
        run_lane_op(m, u);
    } else {
        run_real_op(m, u);
    }
    m->pc++;
    return 0;
}

/* The trace's bounds are checked between bursts. Returns 1 when it has ended. */
FUNCTION int run_burst(struct machine *m, uint32_t burst)
{
    if (!m)
        return 1;
    uint32_t instructions = m->trace.instructions;
    if (instructions >= MOST_INSTRUCTIONS || m->trace.branch_count > MAX_BRANCHES - 2 * BURST_OPS)
        return end_trace(m, END_FULL);
    if (burst % BURSTS_PER_CLOCK_READ == BURSTS_PER_CLOCK_READ - 1 &&
        host_time_ns() - m->began_ns >
            (instructions < FULL_INSTRUCTIONS ? LONGEST_TICK_NS : USUAL_TICK_NS))
        return end_trace(m, END_TIME);
    KEEP_LOOP
    for (int i = 0; i < BURST_OPS; i++)
        if (step(m))
            return 1;
    return 0;
}

/* Makes all but the constants unknown. The host then sets what it knows, and the time. */
INLINE void reset_machine(struct machine *m, uint32_t cpu, uint32_t cpu_count)
{
    m->own_generation = (m->own_generation + 1) | 1U << 31;
    m->next_own_op = cpu * OWN_OPS + 1; /* op 0 stands for none */
    m->own_ops_end = (cpu + 1) * OWN_OPS;
    m->first_shared_op = cpu_count * OWN_OPS;
    for (uint32_t i = 0; i < REG_COUNT; i += 8)
        *(volatile loose_word *)&m->unknown[i] = i < REG_ARCHITECTURE_COUNT ? 0 : UINT64_MAX;
    m->value[REG_ZERO] = 0;
    m->value[REG_ONE] = 1;
    m->value[REG_ALL_ONES] = UINT64_MAX;
    m->unknown[REG_ALL_ONES] = 0;
    m->unknown[REG_ZERO] = m->unknown[REG_ONE] = m->unknown[REG_BIAS] = m->unknown[REG_THREAD] = 0;
    m->flags_unknown = 0;
    m->pc = 0;
    m->lost_target = m->trace.needs_wanted = false;
    m->trace.end = END_COUNT;
    m->trace.branch_count = m->trace.instructions = 0;
    m->trace.stop = m->trace.wanted = NO_LOCATION;
    reset_memory(m);
}

INLINE void start_trace(struct machine *m, uint64_t runtime_address)
{
    enter_outer_frame(m, runtime_address);
    m->trace.start = go_to(m, runtime_address);
    if (has_ended(m))
        m->trace.stop = m->trace.start;
}

/* Runs a trace that has been started to its end. */
INLINE void run_trace(struct machine *m)
{
    KEEP_LOOP
    for (uint32_t burst = 0; burst < MAX_BURSTS && !has_ended(m); burst++)
        run_burst(m, burst);
    if (!has_ended(m))
        end_trace(m, END_TIME);
    if (m->trace.instructions >= FULL_INSTRUCTIONS)
        end_trace(m, END_FULL);
    /* The current instruction is sure to run, even where its outcome is unknown. */
    const struct uop *u = host_op(m->pc);
    if (!m->trace.stop && m->pc && u && in_window(m, u->offset))
        m->trace.stop = m->file | u->offset;
    describe_outer_frame(m);
}
