/* Instructions that only order or wait. */
#include "arch/x86/emitter.h"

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
    emit_fence(e);
}

rule_table control_rules = {
    RULE(NOP, nothing),
    RULE(SFENCE, nothing),
    RULE(CLD, nothing),
    RULE(LFENCE, fence),
    RULE(MFENCE, fence),
    RULE(SYSCALL, stop, .variant = END_SYSTEM_CALL),
    RULE(PAUSE, stop, .variant = END_SPIN),
};
