/* The rarer shifts, work on single bits, and the mask registers. */
#include "arch/x86/emitter.h"

/* The first operand is `op` on the other two. */
static void shift_flagless(struct emitter *e, const struct rule *rule)
{
    operand to = e->operands[0];
    uint8_t value = read_operand(e, e->operands[1]), by = read_operand(e, e->operands[2]);
    emit(e, rule->op, result_register(e, to), value, by, slack_of(to));
}

static void rotate_flagless(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    operand to = e->operands[0];
    uint8_t value = read_operand(e, e->operands[1]);
    emit(e, OP_ROTATE_LEFT, result_register(e, to), value, REG_ZERO, slack_of(to))->imm = -e->imm8;
}

/* variant: whether it goes right. */
static void shift_double(struct emitter *e, const struct rule *rule)
{
    operand to = e->operands[0];
    unsigned count = e->imm8 & (to->size == 64 ? 63U : 31U), slack = slack_of(to);
    if (!is_immediate(e->operands[2]) || !count || count >= to->size) {
        e->failed = true;
        return;
    }
    uint8_t own = read_operand(e, to), other = read_operand(e, e->operands[1]);
    uint8_t high = temporary(e), low = temporary(e), result = result_register(e, to);
    unsigned left = rule->variant ? to->size - count : count;
    shape_shift_left(emit(e, OP_FIELD, high, rule->variant ? other : own, REG_ZERO, slack), left);
    emit_field(e, low, rule->variant ? own : other, to->size - left, left, false, slack);
    emit_logic(e, OP_BITWISE, LOGIC_OR, result, high, low, slack);
    write_operand(e, to, result);
}

static void move_swapped(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    operand to = e->operands[0];
    uint8_t value = read_operand(e, e->operands[1]), result = result_register(e, to);
    emit(e, OP_SWAP_BYTES, result, value, REG_ZERO, slack_of(to));
    write_operand(e, to, result);
}

enum { SCANS, COUNTS_ZEROES };

/* variant: SCANS sets the zero flag by the source; COUNTS_ZEROES sets the carry by that, and the
 * zero flag by the result. */
static void count_bits(struct emitter *e, const struct rule *rule)
{
    operand to = e->operands[0];
    unsigned slack = slack_of(to);
    bool counts = rule->variant == COUNTS_ZEROES;
    uint8_t value = read_operand(e, e->operands[1]), found = temporary(e);
    uint8_t lost = FLAG_SIGN | FLAG_OVERFLOW | X86_PARITY | (counts ? 0 : FLAG_CARRY);
    emit(e, rule->op, found, value, REG_ZERO, slack)->extra = counts;
    if (counts && rule->op == OP_HIGHEST_BIT)
        emit_scaled(e, found, found, -1, to->size - 1, slack);
    emit(e, OP_TEST_BOTH, REG_SINK, counts ? found : value, value, slack)->detail = lost;
    if (to->size == 32)
        emit_copy(e, result_register(e, to), found, 0); /* with any doubt about the upper half */
    else
        write_operand(e, to, found);
}

static void keep_low_bits(struct emitter *e, const struct rule *rule)
{
    shift_flagless(e, rule);
    uint8_t result = result_register(e, e->operands[0]);
    emit_logic(e, OP_LOGIC, LOGIC_AND, REG_SINK, result, result, slack_of(e->operands[0]))
        ->detail |= FLAG_CARRY;
}

/* The source, combined by the logic in `op` with itself less one, or if `variant` negated. */
static void lowest_bit_trick(struct emitter *e, const struct rule *rule)
{
    operand to = e->operands[0];
    uint8_t value = read_operand(e, e->operands[1]), other = temporary(e);
    emit_scaled(e, other, value, rule->variant ? -1 : 1, rule->variant ? 0 : -1, slack_of(to));
    emit_logic(e, OP_LOGIC, rule->op, result_register(e, to), value, other, slack_of(to))->detail |=
        FLAG_CARRY;
}

static uint8_t inverted(struct emitter *e, uint8_t value, unsigned slack)
{
    uint8_t result = temporary(e);
    emit_not(e, result, value, slack);
    return result;
}

/* op: the logic. bytes: of a mask, or 0 for general registers, which get flags. variant: whether
 * the first source is inverted. */
static void three_way_logic(struct emitter *e, const struct rule *rule)
{
    operand to = e->operands[0];
    unsigned slack = rule->bytes ? rule_slack(rule) : slack_of(to);
    uint8_t a = read_operand(e, e->operands[1]), b = read_operand(e, e->operands[2]);
    if (rule->op == LOGIC_XOR && a == b)
        a = b = REG_ZERO;
    if (rule->variant)
        a = inverted(e, a, slack);
    emit_logic(e, rule->bytes ? OP_BITWISE : OP_LOGIC, rule->op, result_register(e, to), a, b,
               slack);
}

static void invert_mask(struct emitter *e, const struct rule *rule)
{
    emit_not(e, result_register(e, e->operands[0]), read_operand(e, e->operands[1]),
             rule_slack(rule));
}

/* op: LOGIC_OR or LOGIC_AND. */
static void test_masks(struct emitter *e, const struct rule *rule)
{
    unsigned slack = rule_slack(rule);
    uint8_t a = read_operand(e, e->operands[0]), b = read_operand(e, e->operands[1]);
    uint8_t both = temporary(e), rest = temporary(e);
    emit_logic(e, OP_BITWISE, rule->op, both, a, b, slack);
    if (rule->op == LOGIC_OR)
        emit_not(e, rest, both, slack);
    else
        emit_logic(e, OP_BITWISE, LOGIC_XOR, rest, both, b, slack);
    emit(e, OP_TEST_BOTH, REG_SINK, both, rest, slack);
}

/* bytes: of each half. */
static void join_masks(struct emitter *e, const struct rule *rule)
{
    unsigned slack = rule_slack(rule);
    uint8_t low = temporary(e);
    emit_copy(e, low, read_operand(e, e->operands[2]), slack);
    emit(e, OP_MERGE, result_register(e, e->operands[0]), read_operand(e, e->operands[1]), low,
         slack)
        ->detail = rule->bytes;
}

#define MASK_RULES(size, count)                                                                    \
    RULE(KAND##size, three_way_logic, LOGIC_AND, count),                                           \
        RULE(KANDN##size, three_way_logic, LOGIC_AND, count, true),                                \
        RULE(KOR##size, three_way_logic, LOGIC_OR, count),                                         \
        RULE(KXOR##size, three_way_logic, LOGIC_XOR, count),                                       \
        RULE(KXNOR##size, three_way_logic, LOGIC_XOR, count, true),                                \
        RULE(KNOT##size, invert_mask, 0, count), RULE(KORTEST##size, test_masks, LOGIC_OR, count), \
        RULE(KTEST##size, test_masks, LOGIC_AND, count)

rule_table bit_rules = {
    RULE(SHLX, shift_flagless, OP_SHIFT_LEFT),
    RULE(SHRX, shift_flagless, OP_SHIFT_RIGHT),
    RULE(SARX, shift_flagless, OP_SHIFT_SIGNED),
    RULE(RORX, rotate_flagless),
    RULE(SHLD, shift_double),
    RULE(SHRD, shift_double, .variant = true),
    RULE(MOVBE, move_swapped),
    RULE(POPCNT, count_bits, OP_COUNT_ONES),
    RULE(BSF, count_bits, OP_LOWEST_BIT),
    RULE(BSR, count_bits, OP_HIGHEST_BIT),
    RULE(TZCNT, count_bits, OP_LOWEST_BIT, .variant = COUNTS_ZEROES),
    RULE(LZCNT, count_bits, OP_HIGHEST_BIT, .variant = COUNTS_ZEROES),
    RULE(BZHI, keep_low_bits, OP_KEEP_LOW_BITS),
    RULE(BLSR, lowest_bit_trick, LOGIC_AND),
    RULE(BLSMSK, lowest_bit_trick, LOGIC_XOR),
    RULE(BLSI, lowest_bit_trick, LOGIC_AND, .variant = true),
    RULE(ANDN, three_way_logic, LOGIC_AND, .variant = true),
    MASK_RULES(B, 1),
    MASK_RULES(W, 2),
    MASK_RULES(D, 4),
    MASK_RULES(Q, 8),
    RULE(KUNPCKBW, join_masks, .bytes = 1),
    RULE(KUNPCKWD, join_masks, .bytes = 2),
    RULE(KUNPCKDQ, join_masks, .bytes = 4),
};
