/* Micro-ops for x86-64's common instructions: all but about one in a thousand of those that
 * compiled integer code runs. A tick uses this for code that is not translated yet, and the
 * translator tries it before its rules. */
#pragma once

#include "arch/x86/common_forms.h"
#include "machine/instruction_set.h"

/* Temporaries. */
enum { FOR_SOURCE = REG_SCRATCH, FOR_DESTINATION, FOR_RESULT, FOR_ADDRESS, FOR_OTHER };

struct common_translation {
    struct translation out;
    struct common_instruction in;
    bool refused;
    bool is_rarer; /* it is parsed, its prefixes have their ops, and arch/x86/rarer.h goes on */
    /* The operands, once read; `a` is the destination's old value. */
    uint8_t a, b, result;
    int32_t imm;
};

INLINE struct uop *add_op(struct common_translation *t, uint8_t op, uint8_t dst, uint8_t a,
                          uint8_t b, uint64_t slack)
{
    struct uop *u = &ELEMENT(t->out.ops, t->out.count++);
    u->op = op;
    u->dst = dst;
    u->a = a;
    u->b = b;
    u->offset = t->in.file_offset;
    u->constant = 0;
    u->slack = (uint8_t)slack;
    return u;
}

INLINE void add_copy(struct common_translation *t, uint8_t dst, uint8_t a, uint64_t slack)
{
    add_op(t, OP_LINEAR, dst, a, REG_ZERO, slack);
}

INLINE struct uop *add_access(struct common_translation *t, uint8_t op, uint8_t dst, uint64_t slack)
{
    struct uop *u = add_op(t, op, dst, t->in.base, t->in.index, slack);
    u->scale = (int8_t)t->in.scale;
    u->imm = (int32_t)t->in.displacement;
    return u;
}

INLINE struct uop *add_push(struct common_translation *t, uint8_t op, uint8_t value)
{
    struct uop *u = add_op(t, op, value, X86_RSP, REG_ZERO, 0);
    u->imm = -8;
    u->adjust = -8;
    return u;
}

INLINE void add_pop(struct common_translation *t, uint8_t dst)
{
    add_op(t, OP_LOAD, dst, X86_RSP, REG_ZERO, 0)->adjust = 8;
}

/* Folds the base of thread-local storage into the address. */
INLINE void add_thread_base(struct common_translation *t)
{
    struct common_instruction *in = &t->in;
    if (in->index != REG_ZERO) {
        add_access(t, OP_LINEAR, FOR_ADDRESS, 0)->extra = 0xff;
        in->base = FOR_ADDRESS;
        in->displacement = 0;
    }
    in->index = REG_THREAD;
    in->scale = 1;
}

INLINE uint8_t destination_of(const struct common_instruction *in)
{
    return in->form.places & 7;
}

INLINE uint8_t source_of(const struct common_instruction *in)
{
    return in->form.places >> 4 & 7;
}

INLINE bool is_in_memory(const struct common_instruction *in, uint8_t place)
{
    return place == IN_RM && in->in_memory;
}

/* Without REX, the byte registers 4 to 7 are the second bytes of 0 to 3. */
INLINE bool is_second_byte(const struct common_instruction *in, uint8_t reg, uint64_t slack)
{
    return slack == 56 && !in->rex && reg >> 2 == 1;
}

/* A register with the operand in its low bits: its own, or else `spare`. */
INLINE uint8_t read_place(struct common_translation *t, uint8_t place, uint64_t slack,
                          uint8_t spare)
{
    uint8_t reg = ELEMENT(t->in.registers, place);
    if (is_in_memory(&t->in, place))
        add_access(t, OP_LOAD, spare, slack);
    else if (is_second_byte(&t->in, reg, slack))
        shape_field(add_op(t, OP_FIELD, spare, reg - 4, REG_ZERO, 0), 8, 8, false);
    else
        return reg;
    return spare;
}

/* A register of 32 or 64 bits has been written by the op that computed its value. */
INLINE void finish_place(struct common_translation *t, uint8_t place, uint8_t value)
{
    uint8_t reg = ELEMENT(t->in.registers, place);
    uint64_t slack = t->in.slack;
    if (is_in_memory(&t->in, place)) {
        add_access(t, OP_STORE, value, slack);
    } else if (slack > 32) {
        bool is_second = is_second_byte(&t->in, reg, slack);
        reg = is_second ? reg - 4 : reg;
        add_op(t, OP_MERGE, reg, value, reg, slack)->detail = is_second;
    }
}

INLINE void translate_move(struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    uint64_t slack = in->form.detail ? in->form.detail : in->slack;
    uint8_t value = t->result;
    if (source_of(in) != IN_IMMEDIATE)
        value = read_place(t, source_of(in), slack, value);
    else if (in->immediate != t->imm)
        add_op(t, OP_CONSTANT, value, REG_ZERO, REG_ZERO, 0)->constant = (uint64_t)in->immediate;
    else if (t->imm || value != FOR_RESULT)
        add_op(t, OP_LINEAR, value, REG_ZERO, REG_ZERO, slack)->imm = t->imm;
    else
        value = REG_ZERO;
    FORGET_MEMORY();
    bool is_whole = !t->out.count || value != t->result; /* no op has cut it to size */
    if (is_whole && (t->result != FOR_RESULT || in->form.detail)) {
        add_copy(t, t->result, value, slack);
        value = t->result;
    }
    t->result = value;
}

INLINE void translate_arithmetic(struct common_translation *t)
{
    static const struct {
        uint8_t op, logic;
        bool cancels, is_dropped; /* with one register twice; its result */
    } kinds[16] = {
        [DO_ADD] = {OP_ADD},
        [DO_OR] = {OP_LOGIC, LOGIC_OR},
        [DO_ADC] = {OP_ADD_CARRY},
        [DO_SBB] = {OP_SUBTRACT_BORROW, .cancels = true},
        [DO_AND] = {OP_LOGIC, LOGIC_AND},
        [DO_SUB] = {OP_SUBTRACT, .cancels = true},
        [DO_XOR] = {OP_LOGIC, LOGIC_XOR, .cancels = true},
        [DO_CMP] = {OP_SUBTRACT, .cancels = true, .is_dropped = true},
        [DO_TEST] = {OP_LOGIC, LOGIC_AND, .is_dropped = true},
    };
    const __typeof__(*kinds) *kind = &ELEMENT(kinds, t->in.form.detail);
    if (t->a == t->b && kind->cancels)
        t->a = t->b = REG_ZERO;
    if (kind->is_dropped)
        t->result = REG_SINK;
    struct uop *u = add_op(t, kind->op, t->result, t->a, t->b, t->in.slack);
    u->imm = t->imm;
    u->logic = kind->logic;
    u->detail = X86_PARITY;
    u->extra = 0xff;
    /* A byte that the immediate clears is known, whatever it was. */
    if (kind->logic == LOGIC_AND && t->b == REG_ZERO)
        u->extra = (uint8_t)nonzero_bytes((uint64_t)t->imm);
}

INLINE void translate_shift(struct common_translation *t)
{
    uint8_t which = t->in.form.detail;
    uint64_t slack = t->in.slack, width = 64 - slack;
    uint64_t count = t->b == REG_ONE ? 1 : (uint64_t)t->imm & (slack ? 31 : 63);
    if (which <= DO_ROR) {
        struct uop *u = add_op(t, OP_ROTATE_LEFT, t->result, t->a, t->b, slack);
        u->imm = t->imm;
        u->scale = which == DO_ROR ? -1 : 1;
        add_op(t, OP_FORGET_FLAGS, REG_SINK, REG_ZERO, REG_ZERO, 0)->detail =
            FLAG_CARRY | FLAG_OVERFLOW;
        return;
    }
    t->refused = which != DO_SHL && which != DO_SHR && which != DO_SAR;
    uint8_t op = which == DO_SHL   ? OP_SHIFT_LEFT
                 : which == DO_SHR ? OP_SHIFT_RIGHT
                                   : OP_SHIFT_SIGNED;
    bool is_plain = t->b != X86_RCX && count && count < width;
    /* For a plain shift this op gives only the flags, and goes if they turn out to be dead. */
    struct uop *u = add_op(t, op, is_plain ? REG_SINK : t->result, t->a, t->b, slack);
    u->imm = t->imm;
    u->extra = true;
    if (!is_plain)
        return;
    u = add_op(t, OP_FIELD, t->result, t->a, REG_ZERO, slack);
    if (which == DO_SHL)
        shape_shift_left(u, count);
    else
        shape_field(u, count, width - count, which == DO_SAR);
}

INLINE void translate_multiply(struct common_translation *t)
{
    bool has_immediate = t->in.form.detail;
    uint8_t a = has_immediate ? REG_ZERO : t->a;
    struct uop *u = add_op(t, OP_MULTIPLY_HIGH, REG_SINK, t->b, a, t->in.slack);
    u->imm = t->imm;
    u->scale = -1;
    u->extra = true;
    add_op(t, OP_MULTIPLY, t->result, t->b, a, t->in.slack)->imm = t->imm;
}

/* For those that read both operands. */
INLINE void translate_computation(struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    t->b = read_place(t, source_of(in), source_of(in) == IN_RCX ? 0 : in->slack, FOR_SOURCE);
    FORGET_MEMORY();
    t->a = read_place(t, destination_of(in), in->slack, FOR_DESTINATION);
    FORGET_MEMORY();
    switch (in->form.kind) {
    case COMMON_ARITHMETIC:
        translate_arithmetic(t);
        break;
    case COMMON_STEP: /* the carry that it keeps is made unknown: hardly any code reads it */
        add_op(t, in->form.detail ? OP_SUBTRACT : OP_ADD, t->result, t->a, REG_ONE, in->slack)
            ->detail = X86_PARITY | FLAG_CARRY;
        break;
    case COMMON_NOT: {
        struct uop *u = add_op(t, OP_BITWISE, t->result, t->a, REG_ALL_ONES, in->slack);
        u->logic = LOGIC_XOR;
        u->extra = 0xff;
        break;
    }
    case COMMON_NEGATE:
        add_op(t, OP_SUBTRACT, t->result, REG_ZERO, t->a, in->slack)->detail = X86_PARITY;
        break;
    case COMMON_SHIFT:
        translate_shift(t);
        break;
    case COMMON_MULTIPLY:
        translate_multiply(t);
        break;
    case COMMON_TEST_BIT:
        add_op(t, OP_TEST_BIT, t->result = REG_SINK, t->a, t->b, in->slack)->imm = t->imm;
        break;
    default:
        add_op(t, OP_SELECT, t->result, t->b, t->a, in->slack)->detail = in->opcode & 15;
    }
}

INLINE void translate_integer(struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    uint8_t kind = in->form.kind, place = destination_of(in);
    t->result =
        in->slack > 32 || is_in_memory(in, place) ? FOR_RESULT : ELEMENT(in->registers, place);
    FORGET_MEMORY();
    if (kind == COMMON_MOVE) {
        translate_move(t);
    } else if (kind == COMMON_ADDRESS) {
        t->refused = !in->in_memory;
        add_access(t, OP_LINEAR, t->result, in->slack)->extra = 0xff;
    } else if (kind == COMMON_EXTEND) {
        uint64_t slack = in->form.detail == 1 ? 32 + in->slack / 2U : in->form.detail;
        uint8_t value = read_place(t, source_of(in), slack, FOR_SOURCE);
        shape_field(add_op(t, OP_FIELD, t->result, value, REG_ZERO, in->slack), 0, 64 - slack,
                    true);
    } else if (kind == COMMON_SET_IF) {
        add_op(t, OP_SELECT, t->result, REG_ONE, REG_ZERO, in->slack)->detail = in->opcode & 15;
    } else {
        translate_computation(t);
    }
    FORGET_MEMORY();
    if (t->result != REG_SINK)
        finish_place(t, destination_of(in), t->result);
}

INLINE void translate_control(struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    uint8_t kind = in->form.kind, value = read_place(t, source_of(in), 0, FOR_SOURCE);
    bool is_direct = source_of(in) == IN_IMMEDIATE;
    if (kind == COMMON_PUSH) {
        if (is_direct)
            add_op(t, OP_LINEAR, value = FOR_SOURCE, REG_ZERO, REG_ZERO, 0)->imm = t->imm;
        add_push(t, OP_STORE, value);
        return;
    }
    if (kind == COMMON_LEAVE)
        add_copy(t, X86_RSP, X86_RBP, 0);
    if (kind <= COMMON_LEAVE) {
        add_pop(t, kind == COMMON_LEAVE ? X86_RBP : in->registers[IN_OPCODE]);
        return;
    }
    if (kind == COMMON_RETURN)
        add_pop(t, value = FOR_SOURCE);
    if (kind == COMMON_CALL)
        add_push(t, OP_LINK, FOR_RESULT)->extra = in->length;
    int64_t target = in->immediate + in->file_offset + in->length;
    t->refused = value == X86_RSP || target > INT32_MAX;
    uint8_t op = kind == COMMON_BRANCH_IF ? OP_BRANCH_IF : is_direct ? OP_BRANCH : OP_BRANCH_TO;
    struct uop *branch = add_op(t, op, in->opcode & 15, value, REG_ZERO, 0);
    branch->imm = (int32_t)target;
    branch->b = kind == COMMON_RETURN ? BRANCH_RETURN
                : kind == COMMON_CALL ? in->length
                                      : BRANCH_JUMP;
}

/* Copies the lowest lane or both lanes between the two operands. */
INLINE void move_lanes(struct common_translation *t, bool stores, uint8_t rm, uint64_t slack,
                       uint8_t lanes)
{
    uint8_t reg = x86_first_lane(t->in.registers[IN_REG] & 15);
    for (uint8_t i = 0; i < 2 && i < lanes; i++) {
        if (t->in.in_memory)
            add_access(t, stores ? OP_STORE : OP_LOAD, reg + i, slack)->imm += 8 * i;
        else
            add_copy(t, (stores ? rm : reg) + i, (stores ? reg : rm) + i, slack);
    }
    if (lanes == 1 && !stores)
        add_copy(t, reg + 1, REG_ZERO, 0);
}

INLINE void translate_vector(struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    uint8_t reg = x86_first_lane(in->registers[IN_REG] & 15);
    uint8_t rm = x86_first_lane(in->registers[IN_RM] & 15);
    uint8_t choice = in->prefixes & PREFIXES_THAT_CHOOSE, kind = in->form.kind, lanes = 2;
    bool stores = destination_of(in) == IN_RM, is_for_reals = in->opcode < 0x160;
    uint64_t slack = 0;
    if (!is_for_reals && !choice) { /* MMX */
        t->refused = true;
    } else if (kind == COMMON_VECTOR_SCALAR) {
        lanes = 1;
        if (in->opcode == 0x17e && choice == PREFIX_REPEAT) {
            stores = false;
        } else if (in->opcode == 0x1d6) {
            t->refused = choice != PREFIX_SIZE || !in->in_memory;
        } else {
            rm = in->registers[IN_RM];
            slack = in->slack;
        }
    } else if (kind == COMMON_VECTOR_MOVE && is_for_reals && choice > PREFIX_SIZE) {
        lanes = 1;
        slack = choice == PREFIX_REPEAT ? 32 : 0;
        t->refused = !in->in_memory;
    } else if (kind != COMMON_VECTOR_MOVE) {
        t->out.is_rough = kind != COMMON_VECTOR_XOR || in->in_memory || reg != rm;
        add_copy(t, reg, t->out.is_rough ? REG_UNKNOWN : REG_ZERO, 0);
        add_copy(t, reg + 1, t->out.is_rough ? REG_UNKNOWN : REG_ZERO, 0);
        return;
    }
    move_lanes(t, stores, rm, slack, lanes);
}

/* In memory, a bit's position in a register reaches beyond the operand. */
INLINE bool has_far_bit(const struct common_instruction *in)
{
    return in->in_memory && source_of(in) == IN_REG;
}

/* The kernel's checksums pass a carry from one turn of a loop to the next, across a DEC. */
INLINE bool is_kernels_countdown(const struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    return in->form.kind == COMMON_STEP && t->out.in_kernel && in->form.detail && !in->in_memory &&
           in->slack <= 32;
}

INLINE void translate_prefixes(struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    t->refused = in->prefixes & (t->out.in_kernel ? PREFIX_FS : PREFIX_GS);
    if (in->prefixes & PREFIX_LOCK)
        add_op(t, OP_FENCE, REG_SINK, REG_ZERO, REG_ZERO, 0);
    if (in->prefixes & (PREFIX_FS | PREFIX_GS) && in->in_memory && in->form.kind != COMMON_ADDRESS)
        add_thread_base(t);
}

/* Translates the instruction in `t->out.code`. Returns its length, or 0 if it is not common. */
FUNCTION int translate_common(struct common_translation *t)
{
    if (!t)
        return 0;
    *(loose_word *)t->in.bytes = t->out.code[0];
    *(loose_word *)(t->in.bytes + 8) = t->out.code[1];
    t->in.file_offset = t->out.file_offset;
    t->is_rarer = false;
    if (!parse_common(&t->in))
        return 0;
    FORGET_MEMORY();
    const struct common_instruction *in = &t->in;
    t->out.count = 0;
    t->refused = t->out.is_rough = false;
    t->imm = (int32_t)in->immediate;
    if (UNLIKELY(in->prefixes & (PREFIX_LOCK | PREFIX_FS | PREFIX_GS)))
        translate_prefixes(t);
    FORGET_MEMORY();
    if (t->refused)
        return 0;
    if ((in->form.kind > COMMON_SET_IF && in->form.kind < COMMON_PUSH) ||
        (in->form.kind == COMMON_TEST_BIT && has_far_bit(in)) || is_kernels_countdown(t)) {
        t->is_rarer = true;
        return 0;
    }
    if (in->form.kind == COMMON_NOTHING)
        add_copy(t, REG_SINK, REG_ZERO, 0);
    else if (in->form.kind < COMMON_PUSH)
        translate_integer(t);
    else if (in->form.kind < COMMON_VECTOR_MOVE)
        translate_control(t);
    else
        translate_vector(t);
    FORGET_MEMORY();
    return t->refused ? 0 : in->length;
}
