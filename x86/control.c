/* Branches, the stack, string copies, and instructions that only order or wait. */
#include "x86/emitter.h"

static void nothing(struct emitter *e, const struct rule *rule)
{
    (void)e, (void)rule;
}

/* variant: the cause. */
static void stop(struct emitter *e, const struct rule *rule)
{
    emit_stop(e, rule->variant);
}

static void fence(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    emit(e, OP_FENCE, REG_SINK, REG_ZERO, REG_ZERO, 0);
}

static struct uop *emit_push(struct emitter *e, enum op op, uint8_t value)
{
    struct uop *u = emit(e, op, value, X86_RSP, REG_ZERO, 0);
    u->imm = -8;
    u->adjust = -8;
    return u;
}

static void emit_pop(struct emitter *e, uint8_t dst)
{
    emit(e, OP_LOAD, dst, X86_RSP, REG_ZERO, 0)->adjust = 8;
}

static void push(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    e->failed |= e->instruction->operand_width != 64;
    emit_push(e, OP_STORE, read_operand(e, e->operands[0]));
}

static void pop(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    e->failed |= register_class(e->operands[0]) != ZYDIS_REGCLASS_GPR64;
    emit_pop(e, result_register(e, e->operands[0]));
}

static void leave(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    e->failed |= e->instruction->operand_width != 64;
    emit_copy(e, X86_RSP, X86_RBP, 0);
    emit_pop(e, X86_RBP);
}

/* Far branches change the mode, and CPUs disagree on a branch with a size prefix, unless REX.W
 * overrides it, as in calls for thread-local storage. */
static void require_plain_branch(struct emitter *e)
{
    const ZydisDecodedInstruction *in = e->instruction;
    e->failed |= in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
                 (in->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE && !in->raw.rex.W);
}

static void emit_direct_branch(struct emitter *e, enum op op, uint8_t condition)
{
    int64_t target = (int64_t)e->file_offset + e->instruction->length + e->operands[0]->imm.value.s;
    e->failed |= target != (int32_t)target;
    emit(e, op, condition, REG_ZERO, REG_ZERO, 0)->imm = (int32_t)target;
}

static void branch_if(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    require_plain_branch(e);
    emit_direct_branch(e, OP_BRANCH_IF, e->instruction->opcode & 15);
}

/* variant: whether it is a call. */
static void branch(struct emitter *e, const struct rule *rule)
{
    require_plain_branch(e);
    bool is_direct = is_immediate(e->operands[0]);
    uint8_t target = is_direct ? REG_ZERO : read_operand(e, e->operands[0]);
    e->failed |= target == X86_RSP;
    if (rule->variant)
        emit_push(e, OP_PUSH_RETURN, temporary(e))->extra = e->instruction->length;
    if (is_direct)
        emit_direct_branch(e, OP_BRANCH, REG_SINK);
    else
        emit(e, OP_BRANCH_TO, REG_SINK, target, REG_ZERO, 0);
}

static void branch_back(struct emitter *e, const struct rule *rule)
{
    (void)rule;
    require_plain_branch(e);
    e->failed |= e->instruction->operand_count_visible;
    uint8_t target = temporary(e);
    emit_pop(e, target);
    emit(e, OP_BRANCH_TO, REG_SINK, target, REG_ZERO, 0);
}

/* bytes: of one element. variant: whether it copies. Traces start with the direction flag clear,
 * and end where it is set. */
static void repeat(struct emitter *e, const struct rule *rule)
{
    const ZydisDecodedInstruction *in = e->instruction;
    e->failed |= in->address_width != 64 ||
                 in->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS |
                                   ZYDIS_ATTRIB_HAS_REPNE);
    uint8_t count = X86_RCX;
    if (!(in->attributes & ZYDIS_ATTRIB_HAS_REP))
        emit_constant(e, count = temporary(e), 1);
    emit(e, OP_REPEAT, X86_RDI, rule->variant ? X86_RSI : X86_RAX, count, 64U - 8 * rule->bytes)
        ->detail = rule->variant;
}

#define BRANCH_IF(condition) RULE(J##condition, branch_if), RULE(JN##condition, branch_if)

rule_table control_rules = {
    RULE(NOP, nothing),
    RULE(ENDBR64, nothing),
    RULE(PREFETCH, nothing),
    RULE(PREFETCHW, nothing),
    RULE(PREFETCHT0, nothing),
    RULE(PREFETCHT1, nothing),
    RULE(PREFETCHT2, nothing),
    RULE(PREFETCHNTA, nothing),
    RULE(SFENCE, nothing),
    RULE(CLD, nothing),
    RULE(LFENCE, fence),
    RULE(MFENCE, fence),
    RULE(SYSCALL, stop, .variant = END_SYSTEM_CALL),
    RULE(PAUSE, stop, .variant = END_SPIN),
    RULE(PUSH, push),
    RULE(POP, pop),
    RULE(LEAVE, leave),
    BRANCH_IF(O),
    BRANCH_IF(B),
    BRANCH_IF(Z),
    BRANCH_IF(BE),
    BRANCH_IF(S),
    BRANCH_IF(P),
    BRANCH_IF(L),
    BRANCH_IF(LE),
    RULE(JMP, branch),
    RULE(CALL, branch, .variant = true),
    RULE(RET, branch_back),
    RULE(STOSB, repeat, .bytes = 1),
    RULE(STOSW, repeat, .bytes = 2),
    RULE(STOSD, repeat, .bytes = 4),
    RULE(STOSQ, repeat, .bytes = 8),
    RULE(MOVSB, repeat, .bytes = 1, .variant = true),
    RULE(MOVSW, repeat, .bytes = 2, .variant = true),
    RULE(MOVSD, repeat, .bytes = 4, .variant = true),
    RULE(MOVSQ, repeat, .bytes = 8, .variant = true),
};
