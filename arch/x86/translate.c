#include "arch/x86/translate.h"

#include "arch/x86/emitter.h"
#include "arch/x86/rarer.h"

const struct rule *find_rule(const ZydisDecodedInstruction *in)
{
    static rule_table *const tables[] = {&integer_rules, &shuffle_rules, &control_rules,
                                         &bit_rules,     &vector_rules,  &real_rules};
    if (in->meta.category == ZYDIS_CATEGORY_STRINGOP) /* MOVSD and CMPSD also work on doubles */
        return NULL;
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        const struct rule *rule = &(*tables[i])[in->mnemonic];
        if (rule->translate)
            return rule;
    }
    return NULL;
}

static void list_operands(struct emitter *e, const ZydisDecodedOperand *decoded)
{
    unsigned count = 0;
    for (operand o = decoded; o < decoded + e->instruction->operand_count; o++) {
        if (o->encoding == ZYDIS_OPERAND_ENCODING_MASK)
            continue;
        e->operands[count++] = o;
        if (is_immediate(o))
            e->imm8 = (uint8_t)o->imm.value.u;
        else if (o->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN)
            e->written_count++;
    }
}

static void start_over(struct emitter *e)
{
    e->ops->count = e->first_op;
    e->next_temporary = REG_SCRATCH;
    e->failed = false;
    if (e->instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK)
        emit_fence(e);
}

/* Whatever flags the instruction changes and its ops do not become unknown. */
static void forget_other_flags(struct emitter *e)
{
    const ZydisAccessedFlags *flags = e->instruction->cpu_flags;
    uint8_t lost = x86_flags(flags->modified | flags->set_0 | flags->set_1 | flags->undefined);
    for (size_t i = e->first_op; i < e->ops->count; i++)
        lost &= (uint8_t)~flags_written(&e->ops->items[i]);
    if (lost)
        emit_forget_flags(e, lost);
}

static void translate_instruction(struct emitter *e)
{
    const struct rule *rule = find_rule(e->instruction);
    start_over(e);
    if (rule)
        rule->translate(e, rule);
    if (!rule || e->failed) {
        start_over(e);
        translate_unmodelled(e);
    }
    if (e->failed) {
        e->ops->count = e->first_op;
        emit_stop(e, END_INSTRUCTION);
    }
    forget_other_flags(e);
    if (e->ops->count == e->first_op)
        emit_copy(e, REG_SINK, REG_ZERO, 0);
}

/* Older CPUs run TZCNT and LZCNT as the scans that they are encoded like. */
static void init_decoder(ZydisDecoder *decoder)
{
    ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(decoder, ZYDIS_DECODER_MODE_MPX, false);
#ifdef __x86_64__
    bool counts_zeroes = __builtin_cpu_supports("bmi");
    ZydisDecoderEnableMode(decoder, ZYDIS_DECODER_MODE_TZCNT, counts_zeroes);
    ZydisDecoderEnableMode(decoder, ZYDIS_DECODER_MODE_LZCNT, counts_zeroes);
#endif
}

/* Returns the instruction's length; 0 if it runs past the end. */
static size_t translate_by_rules(const uint8_t *code, size_t size, uint32_t file_offset,
                                 uop_list *ops)
{
    ZydisDecoder decoder;
    init_decoder(&decoder);
    ZydisDecoderContext context;
    ZydisDecodedInstruction in;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    struct emitter e = {
        .ops = ops, .first_op = ops->count, .instruction = &in, .file_offset = file_offset};
    ZyanStatus status = ZydisDecoderDecodeInstruction(&decoder, &context, code, size, &in);
    if (status == ZYDIS_STATUS_NO_MORE_DATA)
        return 0;
    if (ZYAN_FAILED(status) || ZYAN_FAILED(ZydisDecoderDecodeOperands(
                                   &decoder, &context, &in, operands, in.operand_count))) {
        emit_stop(&e, END_INSTRUCTION);
        return 1;
    }
    list_operands(&e, operands);
    translate_instruction(&e);
    return in.length;
}

size_t x86_translate(const uint8_t *code, size_t size, uint32_t file_offset, uop_list *ops)
{
    enum { INT3 = 0xcc }; /* fills the gaps between functions */
    if (*code == INT3) {
        emit_stop(&(struct emitter){.ops = ops, .file_offset = file_offset}, END_INSTRUCTION);
        return 1;
    }
    struct common_translation common;
    common.out.file_offset = file_offset;
    common.out.in_kernel = false;
    if (size >= FETCH_BYTES) {
        memcpy(common.out.code, code, FETCH_BYTES);
    } else {
        memset(common.out.code, 0, FETCH_BYTES);
        memcpy(common.out.code, code, size);
    }
    common.in = (struct common_instruction){0};
    size_t length = (size_t)(translate_common(&common) ?: translate_rarer(&common));
    if (!length || length > size || common.out.is_rough)
        return translate_by_rules(code, size, file_offset, ops);
    for (size_t i = 0; i < common.out.count; i++)
        vector_push(ops, common.out.ops[i]);
    return length;
}
