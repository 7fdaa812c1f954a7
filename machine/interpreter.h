/* Run-ahead: interprets a thread's next instructions and records the branches that they take.
 * Where the path would depend on an unknown value, the trace ends.
 *
 * This is the top loop: it runs bursts of steps, and between them finds what a step has asked for.
 */
#pragma once

#include "machine/own_ops.h"
#include "machine/step.h"

/* A trace of FULL_INSTRUCTIONS counts as whole, and may take until LONGEST_TICK_NS for that. It
 * goes on while it is quick, because the interrupt costs as much as a thousand instructions. */
enum {
    MOST_INSTRUCTIONS = 2048,
    USUAL_TICK_NS = 60000,
    LONGEST_TICK_NS = 85000,
};

enum { BURST_STEPS = 64, STEPS_PER_CLOCK_READ = 64, MAX_STEPS = 8192, MAX_BURSTS = 1024 };

/* Finishes a branch whose target's op was not at hand. */
INLINE int branch_far(struct machine *m, struct uop *u, uint64_t runtime_address)
{
    location from = m->file | u->offset, expected = m->file | (uint32_t)u->imm;
    uint32_t number = m->pc, kind = u->b;
    location to = go_on_to(m, u->offset, runtime_address);
    uint64_t return_address = to ? 0 : host_pass_call(m, runtime_address);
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
INLINE int fall_through(struct machine *m, uint32_t file_offset)
{
    location expected = m->file | file_offset;
    location place = go_on_to(m, file_offset, m->value[REG_BIAS] + file_offset);
    if (place == expected && !has_ended(m))
        return 0;
    m->pc = 0;
    m->trace.stop = place == expected ? place : NO_LOCATION;
    return has_ended(m) || end_trace(m, END_FOREIGN_CODE);
}

/* Finds what the last step asked for, if anything. Returns 1 if the trace has ended. */
FUNCTION int meet_need(struct machine *m)
{
    if (!m || has_ended(m))
        return 1;
    struct uop *u = m->need ? op_at(m->pc) : 0;
    if (!u)
        return 0;
    if (m->need == NEED_TARGET_TRANSLATION)
        return branch_far(m, u, m->needed_address);
    if (m->need == NEED_NEXT_TRANSLATION)
        return fall_through(m, u->offset);
    undo_step(m, u);
    add_region(m, m->needed_address);
    return 0;
}

INLINE bool is_out_of_time(struct machine *m)
{
    if (m->steps - m->steps_at_clock_read < STEPS_PER_CLOCK_READ)
        return false;
    m->steps_at_clock_read = m->steps;
    return m->steps >= MAX_STEPS ||
           host_time_ns() - m->began_ns >
               (m->trace.instructions < FULL_INSTRUCTIONS ? LONGEST_TICK_NS : USUAL_TICK_NS);
}

/* The trace's bounds are checked between bursts. Returns 1 when it has ended or has a need. */
FUNCTION int run_burst(struct machine *m)
{
    if (!m || has_ended(m))
        return 1;
    m->need = NEED_NOTHING;
    if (m->trace.instructions >= m->most_instructions ||
        m->trace.branch_count > MAX_BRANCHES - BURST_STEPS - 1)
        return end_trace(m, END_FULL);
    if (is_out_of_time(m))
        return end_trace(m, END_TIME);
    KEEP_LOOP
    for (uint32_t i = 1; i <= BURST_STEPS; i++) {
        if (step(m)) {
            m->steps += i;
            return 1;
        }
    }
    m->steps += BURST_STEPS;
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
        *(volatile loose_word *)&m->unknown[i] = UINT64_MAX;
    set_register(m, REG_ZERO, 0);
    set_register(m, REG_ONE, 1);
    set_register(m, REG_ALL_ONES, UINT64_MAX);
    set_register(m, REG_BIAS, 0);
    m->flags_unknown = FLAG_ALL;
    m->pc = m->steps = 0;
    m->most_instructions = MOST_INSTRUCTIONS;
    m->steps_at_clock_read = 0;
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
    /* With a test between the calls, clang lays the loop out in a way that Linux 6.1 refuses. */
    KEEP_LOOP
    for (uint32_t burst = 0; burst < MAX_BURSTS; burst++) {
        run_burst(m);
        if (meet_need(m))
            break;
    }
    if (!has_ended(m))
        end_trace(m, END_TIME);
    if (m->trace.instructions >= FULL_INSTRUCTIONS)
        end_trace(m, END_FULL);
    /* The current instruction is sure to run, even where its outcome is unknown. */
    const struct uop *u = op_at(m->pc);
    if (!m->trace.stop && m->pc && u && in_window(m, u->offset))
        m->trace.stop = m->file | u->offset;
    describe_outer_frame(m);
}
