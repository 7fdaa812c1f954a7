/* Moves, arithmetic and logic on general registers. */
#include "x86/emitter.h"

enum { KEEPS_RESULT, DROPS_RESULT };

/* Also widens with zeroes. */
static void move(struct emitter *e, const struct rule *rule)
{
    operand to = e->operands[0], from = e->operands[1];
    unsigned slack = rule->bytes ? 64U - 8 * rule->bytes : slack_of(from);
    if (is_memory(to)) {
        write_operand(e, to, read_operand(e, from));
        return;
    }
    uint8_t result = result_register(e, to);
    if (is_memory(from))
        emit_access(e, OP_LOAD, result, from, 0, slack);
    else if (is_immediate(from))
        emit_constant(e, result, from->imm.value.u & UINT64_MAX >> slack_of(to));
    else
        emit_copy(e, result, read_operand(e, from), slack);
    write_operand(e, to, result);
}

/* variant: whether only the sign is wanted. */
static void extend_sign(struct emitter *e, const struct rule *rule)
{
    operand to = e->operands[0], from = e->operands[1];
    uint8_t value = read_operand(e, from), result = result_register(e, to);
    unsigned start = rule->variant ? from->size - 1U : 0;
    emit_field(e, result, value, start, from->size - start, true, slack_of(to));
    write_operand(e, to, result);
}

static void load_address(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    operand to = e->operands[0];
    uint8_t result = result_register(e, to);
    emit_access(e, OP_LINEAR, result, e->operands[1], 0, slack_of(to));
    write_operand(e, to, result);
}

/* Reads both operands and emits `op` on them. With one register twice, `cancels` says that its
 * value does not matter. */
static struct uop *emit_binary(struct emitter *e, enum op op, bool cancels, uint8_t result)
{
    operand to = e->operands[0], from = e->operands[1];
    if (cancels && same_register(to, from))
        return emit(e, op, result, REG_ZERO, REG_ZERO, slack_of(to));
    struct addend source = read_addend(e, from);
    struct uop *u = emit(e, op, result, read_operand(e, to), source.reg, slack_of(to));
    u->imm = source.imm;
    return u;
}

/* variant: KEEPS_RESULT or DROPS_RESULT. */
static void arithmetic(struct emitter *e, const struct rule *rule)
{
    uint8_t result = rule->variant == DROPS_RESULT ? REG_SINK : result_register(e, e->operands[0]);
    bool cancels = rule->op == OP_SUBTRACT || rule->op == OP_SUBTRACT_BORROW;
    emit_binary(e, rule->op, cancels, result)->detail = FLAG_PARITY;
    if (rule->variant != DROPS_RESULT)
        write_operand(e, e->operands[0], result);
}

/* op: LOGIC_AND or its kin. variant: as above. */
static void logic(struct emitter *e, const struct rule *rule)
{
    uint8_t result = rule->variant == DROPS_RESULT ? REG_SINK : result_register(e, e->operands[0]);
    struct uop *u = emit_binary(e, OP_LOGIC, rule->op == LOGIC_XOR, result);
    u->logic = rule->op;
    u->detail = FLAG_PARITY;
    /* A byte that the immediate settles is known, whatever it was. */
    uint8_t settling = rule->op == LOGIC_AND ? 0 : 0xff;
    for (unsigned i = 0; i < 8; i++)
        if (u->b != REG_ZERO || rule->op == LOGIC_XOR ||
            (uint8_t)((int64_t)u->imm >> 8 * i) != settling)
            u->extra |= (uint8_t)(1 << i);
    if (rule->variant != DROPS_RESULT)
        write_operand(e, e->operands[0], result);
}

/* The carry that these keep is made unknown: hardly any code reads it. */
static void step_by_one(struct emitter *e, const struct rule *rule)
{
    operand o = e->operands[0];
    uint8_t value = read_operand(e, o), result = result_register(e, o);
    emit(e, rule->op, result, value, REG_ONE, slack_of(o))->detail = FLAG_PARITY | FLAG_CARRY;
    write_operand(e, o, result);
}

/* variant: whether it only flips the bits. */
static void negate(struct emitter *e, const struct rule *rule)
{
    operand o = e->operands[0];
    uint8_t value = read_operand(e, o), result = result_register(e, o);
    if (rule->variant)
        emit_not(e, result, value, slack_of(o));
    else
        emit(e, OP_SUBTRACT, result, REG_ZERO, value, slack_of(o))->detail = FLAG_PARITY;
    write_operand(e, o, result);
}

static struct uop *emit_high_product(struct emitter *e, uint8_t dst, uint8_t a, uint8_t b,
                                     bool is_signed)
{
    struct uop *u = emit(e, OP_MULTIPLY_HIGH, dst, a, b, slack_of(e->operands[0]));
    u->scale = is_signed ? -1 : 1;
    u->extra = e->instruction->mnemonic != ZYDIS_MNEMONIC_MULX;
    return u;
}

static void emit_whole_product(struct emitter *e, uint8_t high, uint8_t low, uint8_t a, uint8_t b,
                               bool is_signed)
{
    unsigned slack = slack_of(e->operands[0]);
    uint8_t saved_high = temporary(e);
    e->failed |= slack > 32;
    emit_high_product(e, saved_high, a, b, is_signed);
    emit(e, OP_MULTIPLY, low, a, b, slack);
    emit_copy(e, high, saved_high, slack);
}

/* variant: whether it is signed. */
static void multiply(struct emitter *e, const struct rule *rule)
{
    unsigned count = e->instruction->operand_count_visible;
    operand to = e->operands[0];
    if (count == 1) {
        emit_whole_product(e, X86_RDX, X86_RAX, X86_RAX, read_operand(e, to), rule->variant);
        return;
    }
    uint8_t a = read_operand(e, e->operands[count - 2]), result = result_register(e, to);
    struct addend b = read_addend(e, e->operands[count - 1]);
    emit_high_product(e, REG_SINK, a, b.reg, true)->imm = b.imm;
    emit(e, OP_MULTIPLY, result, a, b.reg, slack_of(to))->imm = b.imm;
    write_operand(e, to, result);
}

static void multiply_flagless(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    emit_whole_product(e, result_register(e, e->operands[0]), result_register(e, e->operands[1]),
                       X86_RDX, read_operand(e, e->operands[2]), false);
}

/* variant: whether it is signed. */
static void divide(struct emitter *e, const struct rule *rule)
{
    operand o = e->operands[0];
    e->failed |= o->size < 32;
    emit(e, OP_DIVIDE, X86_RDX, X86_RAX, read_operand(e, o), slack_of(o))->scale =
        rule->variant ? -1 : 1;
}

static void move_if(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    operand to = e->operands[0];
    uint8_t value = read_operand(e, e->operands[1]), result = result_register(e, to);
    emit(e, OP_SELECT, result, value, read_operand(e, to), slack_of(to))->detail =
        e->instruction->opcode & 15;
    write_operand(e, to, result);
}

static void set_if(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    uint8_t result = temporary(e);
    emit(e, OP_SELECT, result, REG_ONE, REG_ZERO, 56)->detail = e->instruction->opcode & 15;
    write_operand(e, e->operands[0], result);
}

static uint8_t saved_copy(struct emitter *e, operand o)
{
    uint8_t value = read_operand(e, o), copy = temporary(e);
    emit_copy(e, copy, value, slack_of(o));
    return copy;
}

/* variant: whether the first operand gets the sum. */
static void exchange(struct emitter *e, const struct rule *rule)
{
    operand first = e->operands[0], second = e->operands[1];
    if (is_memory(first) && !rule->variant)
        emit(e, OP_FENCE, REG_SINK, REG_ZERO, REG_ZERO, 0);
    uint8_t old = saved_copy(e, first), value = saved_copy(e, second);
    if (rule->variant)
        emit(e, OP_ADD, value, old, value, slack_of(first))->detail = FLAG_PARITY;
    /* The address may use the register; between two registers, the first is written last. */
    if (is_memory(first))
        write_operand(e, first, value);
    write_operand(e, second, old);
    if (!is_memory(first))
        write_operand(e, first, value);
}

static void compare_and_exchange(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    operand place = e->operands[0];
    unsigned slack = slack_of(place);
    e->failed |= !is_memory(place);
    uint8_t old = read_operand(e, place), value = read_operand(e, e->operands[1]);
    uint8_t stored = temporary(e);
    emit(e, OP_SUBTRACT, REG_SINK, X86_RAX, old, slack)->detail = FLAG_PARITY;
    emit(e, OP_SELECT, stored, value, old, slack)->detail = IF_ZERO;
    write_operand(e, place, stored);
    if (slack > 32)
        emit(e, OP_MERGE, X86_RAX, old, X86_RAX, slack);
    else
        emit(e, OP_SELECT, X86_RAX, X86_RAX, old, 0)->detail = IF_ZERO;
}

#define CONDITIONAL(condition)                                                                     \
    RULE(CMOV##condition, move_if), RULE(CMOVN##condition, move_if), RULE(SET##condition, set_if), \
        RULE(SETN##condition, set_if)

rule_table integer_rules = {
    RULE(MOV, move),
    RULE(MOVZX, move),
    RULE(MOVNTI, move),
    RULE(KMOVB, move, .bytes = 1),
    RULE(KMOVW, move, .bytes = 2),
    RULE(KMOVD, move, .bytes = 4),
    RULE(KMOVQ, move, .bytes = 8),
    RULE(MOVSX, extend_sign),
    RULE(MOVSXD, extend_sign),
    RULE(CBW, extend_sign),
    RULE(CWDE, extend_sign),
    RULE(CDQE, extend_sign),
    RULE(CWD, extend_sign, .variant = true),
    RULE(CDQ, extend_sign, .variant = true),
    RULE(CQO, extend_sign, .variant = true),
    RULE(LEA, load_address),
    RULE(ADD, arithmetic, OP_ADD),
    RULE(ADC, arithmetic, OP_ADD_CARRY),
    RULE(SUB, arithmetic, OP_SUBTRACT),
    RULE(SBB, arithmetic, OP_SUBTRACT_BORROW),
    RULE(CMP, arithmetic, OP_SUBTRACT, .variant = DROPS_RESULT),
    RULE(AND, logic, LOGIC_AND),
    RULE(OR, logic, LOGIC_OR),
    RULE(XOR, logic, LOGIC_XOR),
    RULE(TEST, logic, LOGIC_AND, .variant = DROPS_RESULT),
    RULE(INC, step_by_one, OP_ADD),
    RULE(DEC, step_by_one, OP_SUBTRACT),
    RULE(NEG, negate),
    RULE(NOT, negate, .variant = true),
    RULE(MUL, multiply),
    RULE(IMUL, multiply, .variant = true),
    RULE(MULX, multiply_flagless),
    RULE(DIV, divide),
    RULE(IDIV, divide, .variant = true),
    CONDITIONAL(O),
    CONDITIONAL(B),
    CONDITIONAL(Z),
    CONDITIONAL(BE),
    CONDITIONAL(S),
    CONDITIONAL(P),
    CONDITIONAL(L),
    CONDITIONAL(LE),
    RULE(XCHG, exchange),
    RULE(XADD, exchange, .variant = true),
    RULE(CMPXCHG, compare_and_exchange),
};
