/* Micro-ops for the atomics, divisions and string copies of x86-64. A kernel is full of them and
 * has no translations, so its ticks make these too. Other ticks leave them to the translator. */
#pragma once

#include "arch/x86/system.h"

INLINE void write_place(struct common_translation *t, uint8_t place, uint8_t value)
{
    if (t->in.slack <= 32 && !is_in_memory(&t->in, place))
        add_copy(t, ELEMENT(t->in.registers, place), value, t->in.slack);
    else
        finish_place(t, place, value);
    FORGET_MEMORY();
}

INLINE void copy_place(struct common_translation *t, uint8_t place, uint8_t copy)
{
    add_copy(t, copy, read_place(t, place, t->in.slack, copy), t->in.slack);
    FORGET_MEMORY();
}

INLINE void translate_exchange(struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    if (in->in_memory && !in->form.detail)
        add_op(t, OP_FENCE, REG_SINK, REG_ZERO, REG_ZERO, 0);
    FORGET_MEMORY();
    copy_place(t, destination_of(in), FOR_DESTINATION);
    copy_place(t, source_of(in), FOR_SOURCE);
    if (in->form.detail)
        add_op(t, OP_ADD, FOR_SOURCE, FOR_DESTINATION, FOR_SOURCE, in->slack)->detail = X86_PARITY;
    /* The address may use the register; between two registers, the first is written last. */
    if (in->in_memory)
        add_access(t, OP_STORE, FOR_SOURCE, in->slack);
    FORGET_MEMORY();
    write_place(t, source_of(in), FOR_DESTINATION);
    if (!in->in_memory)
        write_place(t, destination_of(in), FOR_SOURCE);
}

INLINE void add_select_if_equal(struct common_translation *t, uint8_t dst, uint8_t a, uint8_t b,
                                uint64_t slack)
{
    add_op(t, OP_SELECT, dst, a, b, slack)->detail = X86_IF_ZERO;
}

INLINE void translate_compare_exchange(struct common_translation *t)
{
    uint64_t slack = t->in.slack;
    t->refused = !t->in.in_memory;
    copy_place(t, IN_REG, FOR_SOURCE);
    add_access(t, OP_LOAD, FOR_DESTINATION, slack);
    add_op(t, OP_SUBTRACT, REG_SINK, X86_RAX, FOR_DESTINATION, slack)->detail = X86_PARITY;
    add_select_if_equal(t, FOR_RESULT, FOR_SOURCE, FOR_DESTINATION, slack);
    add_access(t, OP_STORE, FOR_RESULT, slack);
    if (slack > 32)
        add_op(t, OP_MERGE, X86_RAX, FOR_DESTINATION, X86_RAX, slack);
    else
        add_select_if_equal(t, X86_RAX, X86_RAX, FOR_DESTINATION, 0);
}

INLINE struct uop *add_logic(struct common_translation *t, uint8_t logic, uint8_t dst, uint8_t a,
                             uint8_t b)
{
    struct uop *u = add_op(t, OP_BITWISE, dst, a, b, t->in.slack);
    u->logic = logic;
    u->extra = 0xff;
    return u;
}

INLINE void translate_compare_exchange_pair(struct common_translation *t)
{
    t->refused = !t->in.in_memory || t->in.slack;
    add_access(t, OP_LOAD, FOR_DESTINATION, 0);
    add_access(t, OP_LOAD, FOR_OTHER, 0)->imm += 8;
    add_logic(t, LOGIC_XOR, FOR_SOURCE, FOR_DESTINATION, X86_RAX);
    add_logic(t, LOGIC_XOR, FOR_RESULT, FOR_OTHER, X86_RDX);
    struct uop *test = add_logic(t, LOGIC_OR, REG_SINK, FOR_SOURCE, FOR_RESULT);
    test->op = OP_LOGIC;
    test->detail = FLAG_ALL & ~FLAG_ZERO;
    add_select_if_equal(t, FOR_SOURCE, X86_RBX, FOR_DESTINATION, 0);
    add_select_if_equal(t, FOR_RESULT, X86_RCX, FOR_OTHER, 0);
    add_access(t, OP_STORE, FOR_SOURCE, 0);
    add_access(t, OP_STORE, FOR_RESULT, 0)->imm += 8;
    add_copy(t, X86_RAX, FOR_DESTINATION, 0);
    add_copy(t, X86_RDX, FOR_OTHER, 0);
}

/* Of rdx and rax together. */
INLINE void translate_wide_arithmetic(struct common_translation *t)
{
    uint64_t slack = t->in.slack;
    int8_t sign = t->in.form.detail ? -1 : 1;
    t->refused = slack > 32;
    copy_place(t, IN_RM, FOR_SOURCE);
    if (t->in.form.kind == COMMON_DIVIDE) {
        add_op(t, OP_DIVIDE, X86_RDX, X86_RAX, FOR_SOURCE, slack)->scale = sign;
        add_op(t, OP_FORGET_FLAGS, REG_SINK, REG_ZERO, REG_ZERO, 0)->detail = FLAG_ALL;
        return;
    }
    struct uop *high = add_op(t, OP_MULTIPLY_HIGH, X86_RDX, X86_RAX, FOR_SOURCE, slack);
    high->scale = sign;
    high->extra = true;
    add_op(t, OP_MULTIPLY, X86_RAX, X86_RAX, FOR_SOURCE, slack);
}

INLINE void translate_spread_sign(struct common_translation *t)
{
    uint64_t slack = t->in.slack;
    shape_field(add_op(t, OP_FIELD, slack > 32 ? FOR_RESULT : X86_RDX, X86_RAX, REG_ZERO, slack),
                63 - slack, 1, true);
    if (slack > 32)
        add_op(t, OP_MERGE, X86_RDX, FOR_RESULT, X86_RDX, slack);
}

/* Moves the address on to the operand that holds the bit. */
INLINE void reach_far_bit(struct common_translation *t)
{
    struct common_instruction *in = &t->in;
    uint64_t width = 64U - in->slack, low_bits = 4 + width / 32;
    shape_field(add_op(t, OP_FIELD, FOR_OTHER, in->registers[IN_REG], REG_ZERO, 0), low_bits,
                width - low_bits, true);
    add_access(t, OP_LINEAR, FOR_ADDRESS, 0)->extra = 0xff;
    in->base = FOR_ADDRESS;
    in->index = FOR_OTHER;
    in->scale = (uint8_t)(width / 8);
    in->displacement = 0;
}

INLINE void translate_bit(struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    if (has_far_bit(in))
        reach_far_bit(t);
    FORGET_MEMORY();
    copy_place(t, IN_RM, FOR_DESTINATION);
    uint8_t position = ELEMENT(in->registers, source_of(in));
    add_op(t, OP_TEST_BIT, REG_SINK, FOR_DESTINATION, position, in->slack)->imm = t->imm;
    if (in->form.kind == COMMON_TEST_BIT)
        return;
    add_op(t, OP_ROTATE_LEFT, FOR_SOURCE, REG_ONE, position, in->slack)->imm = t->imm;
    if (in->form.detail == LOGIC_AND)
        add_logic(t, LOGIC_XOR, FOR_SOURCE, FOR_SOURCE, REG_ALL_ONES);
    FORGET_MEMORY();
    add_logic(t, in->form.detail, FOR_RESULT, FOR_DESTINATION, FOR_SOURCE);
    write_place(t, IN_RM, FOR_RESULT);
}

INLINE void translate_countdown(struct common_translation *t)
{
    uint8_t counter = t->in.registers[IN_RM];
    add_op(t, OP_SELECT, FOR_OTHER, REG_ONE, REG_ZERO, 0)->detail = X86_IF_CARRY;
    add_op(t, OP_SUBTRACT, counter, counter, REG_ONE, t->in.slack)->detail = X86_PARITY;
    add_op(t, OP_TEST_BIT, REG_SINK, FOR_OTHER, REG_ZERO, 0)->detail = FLAG_ALL & ~FLAG_CARRY;
}

/* Traces start with the direction flag clear, and end where it is set. */
INLINE void translate_string(struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    t->refused = in->prefixes & (PREFIX_FS | PREFIX_GS | PREFIX_ADDRESS_SIZE);
    uint8_t count = X86_RCX;
    if (!(in->prefixes & PREFIX_REPEAT))
        add_copy(t, count = FOR_OTHER, REG_ONE, 0);
    add_op(t, OP_REPEAT, X86_RDI, in->form.detail ? X86_RSI : X86_RAX, count, in->slack)->detail =
        in->form.detail;
}

/* Call it after translate_common has returned 0. Returns as that does. */
FUNCTION int translate_rarer(struct common_translation *t)
{
    if (!t || !t->is_rarer)
        return 0;
    const struct common_instruction *in = &t->in;
    uint8_t kind = in->form.kind;
    if (kind >= COMMON_SCAN) {
        translate_system(t);
    } else if (kind == COMMON_TEST_BIT || kind == COMMON_CHANGE_BIT) {
        translate_bit(t);
    } else if (kind == COMMON_EXCHANGE) {
        translate_exchange(t);
    } else if (kind == COMMON_COMPARE_EXCHANGE) {
        translate_compare_exchange(t);
    } else if (kind == COMMON_COMPARE_EXCHANGE_PAIR) {
        translate_compare_exchange_pair(t);
    } else if (kind == COMMON_SPREAD_SIGN) {
        translate_spread_sign(t);
    } else if (kind == COMMON_SWAP_BYTES) {
        uint8_t reg = in->registers[IN_OPCODE];
        t->refused = in->slack > 32; /* undefined */
        add_op(t, OP_SWAP_BYTES, reg, reg, REG_ZERO, in->slack);
    } else if (kind == COMMON_STEP) {
        translate_countdown(t);
    } else if (kind == COMMON_STRING) {
        translate_string(t);
    } else {
        translate_wide_arithmetic(t);
    }
    FORGET_MEMORY();
    return t->refused ? 0 : in->length;
}
