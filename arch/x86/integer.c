/* The rarer moves and arithmetic on general registers. */
#include "arch/x86/emitter.h"

/* bytes: of a mask, or 0. */
static void move(struct emitter *e, const struct rule *rule)
{
    operand to = e->operands[0];
    uint8_t value = read_operand(e, e->operands[1]);
    if (is_memory(to))
        write_operand(e, to, value);
    else
        emit_copy(e, result_register(e, to), value, rule_slack(rule));
}

static void multiply_flagless(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    unsigned slack = slack_of(e->operands[0]);
    uint8_t value = read_operand(e, e->operands[2]), high = temporary(e);
    emit(e, OP_MULTIPLY_HIGH, high, X86_RDX, value, slack);
    emit(e, OP_MULTIPLY, result_register(e, e->operands[1]), X86_RDX, value, slack);
    emit_copy(e, result_register(e, e->operands[0]), high, slack);
}

rule_table integer_rules = {
    RULE(MOVNTI, move),
    RULE(KMOVB, move, .bytes = 1),
    RULE(KMOVW, move, .bytes = 2),
    RULE(KMOVD, move, .bytes = 4),
    RULE(KMOVQ, move, .bytes = 8),
    RULE(MULX, multiply_flagless),
};
