/* Code that is not translated yet: the tick translates its common instructions itself, from the
 * process's memory, one block at a time. That is slower, and lasts for the one tick, but traces are
 * whole from the start, however large the program. */
#pragma once

#include "machine/code.h"

enum { MAX_BLOCK_INSTRUCTIONS = 12, NEARBY_BYTES = 1024 };

INLINE bool fetch_instruction(struct machine *m, uint64_t runtime_address)
{
    uint64_t *code = m->room.translation.code;
    const struct line *line = line_at(m, runtime_address);
    if (line && runtime_address % LINE_BYTES <= LINE_BYTES - FETCH_BYTES) {
        code[0] = line_value(line, runtime_address);
        code[1] = line_value(line, runtime_address + 8);
        return !line->unknown[0]; /* a line of code is read whole or not at all */
    }
    for (uint64_t i = 0; i < FETCH_BYTES / 8; i++) {
        if (load(m, runtime_address + 8 * i, 0))
            return false;
        code[i] = m->loaded;
    }
    return true;
}

/* Appends the ops of one instruction, and returns its length, or 0. */
INLINE uint32_t add_own_instruction(struct machine *m, uint32_t file_offset, bool may_be_rough)
{
    struct translation *t = &m->room.translation;
    t->file_offset = file_offset;
    t->in_kernel = m->in_kernel;
    if (m->own_ops_end - m->next_own_op <= MAX_TRANSLATION_OPS || !in_window(m, file_offset) ||
        !fetch_instruction(m, m->value[REG_BIAS] + file_offset))
        return 0;
    uint32_t length = arch_translate_common(&m->room);
    if (!length || (t->is_rough && !may_be_rough))
        return 0;
    if (t->is_rough)
        want_translation(m, m->file | file_offset);
    t->ops[0].op |= OP_STARTS_INSTRUCTION;
    KEEP_LOOP
    for (uint32_t i = 0; i < MAX_TRANSLATION_OPS && i < t->count; i++) {
        struct uop *u = op_at(m->next_own_op++);
        if (u)
            *u = t->ops[i];
    }
    return length;
}

INLINE bool ends_block(const struct translation *t)
{
    uint32_t op = op_of(&ELEMENT(t->ops, t->count - 1U));
    return op >= OP_BRANCH_IF && op <= OP_BRANCH_TO;
}

/* Makes ops for the block at the offset, in the running code, and moves to them. False if its
 * first instruction is not a common one, or cannot be read. A rough translation is made only for
 * the first, and only as a last resort: the index may have a better one. */
FUNCTION int translate_block(struct machine *m, uint32_t file_offset, int is_last_resort)
{
    if (!m)
        return false;
    location place = m->file | file_offset;
    uint32_t first = m->next_own_op;
    KEEP_LOOP
    for (int i = 0; i < MAX_BLOCK_INSTRUCTIONS; i++) {
        uint32_t length = add_own_instruction(m, file_offset, is_last_resort);
        is_last_resort = false;
        file_offset += length;
        if (!length || ends_block(&m->room.translation))
            break;
    }
    struct uop *last = op_at(m->next_own_op);
    if (!last || m->next_own_op == first)
        return false;
    *last = (struct uop){OP_CONTINUE, REG_SINK, REG_ZERO, REG_ZERO, file_offset};
    m->next_own_op++;
    m->pc = first;
    remember_target(m, place, first);
    if (!m->trace.wanted)
        m->trace.wanted = place;
    return true;
}

/* As enter_code, but leaves ops to run unless the trace has ended. */
INLINE location go_to(struct machine *m, uint64_t runtime_address)
{
    location place = enter_code(m, code_region(m, runtime_address), runtime_address);
    if (!has_ended(m) && !m->pc && !translate_block(m, location_offset(place), true)) {
        want_translation(m, place);
        end_trace(m, END_UNTRANSLATED);
    }
    return place;
}

/* The same from the current op. Code near a block that had no translation hardly ever has one, and
 * the index is slow to say so. */
INLINE location go_on_to(struct machine *m, uint32_t from_offset, uint64_t runtime_address)
{
    uint64_t file_offset = runtime_address - m->value[REG_BIAS];
    if (m->pc < m->first_shared_op &&
        file_offset - from_offset + NEARBY_BYTES < UINT64_C(2) * NEARBY_BYTES &&
        in_window(m, file_offset)) {
        uint32_t known = recall_target(m, m->file | file_offset);
        if (known && known != m->pc) {
            m->pc = known;
            return m->file | file_offset;
        }
        if (translate_block(m, (uint32_t)file_offset, false))
            return m->file | file_offset;
    }
    return go_to(m, runtime_address);
}
