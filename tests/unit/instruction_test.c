/* Random instructions, on the interpreter and on the CPU: whatever the interpreter claims to know
 * afterwards must be so. SPROFD_TEST_EFFORT=N multiplies the number of trials. */
#include "tests/unit/check.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "arch/x86/arch.h"
#include "arch/x86/emitter.h"
#include "arch/x86/instruction_set.h"
#include "arch/x86/rarer.h"
#include "base/clock.h"
#include "base/number.h"
#include "tests/unit/harness.h"
#include "tests/unit/native_host.h"
#include "tests/unit/random_code.h"

enum {
    CODE_BYTES = 4096,
    DATA_BYTES = 2048,
    INSTRUCTION_AT = 2040, /* so that it may span two lines */
    INT3 = 0xcc,
    CANDIDATES = 3000000,
    TRIALS_PER_FORM = 12, /* ten times as many for reals, and a tenth without a rule */
};

struct bench {
    uint64_t seed;
    const struct arch *arch;
    uint8_t *code, *data;
    struct machine *machine;
    const struct harness *harness; /* NULL to run natively */
    struct random_instruction instruction;
    struct cpu_registers before, after;
    uint8_t predicted[DATA_BYTES], predicted_unknown[DATA_BYTES / 8];
    bool all_known;
    unsigned faults;
    struct {
        unsigned run, fully_known;
        bool is_modelled;
    } by_mnemonic[ZYDIS_MNEMONIC_MAX_VALUE + 1];
};

static bool is_common(const struct random_instruction *in, bool or_rarer)
{
    struct common_translation common = {.out.file_offset = INSTRUCTION_AT};
    memcpy(common.out.code, in->bytes, in->decoded.length);
    int length = translate_common(&common) ?: or_rarer ? translate_rarer(&common) : 0;
    assert_true(!length || length == in->decoded.length);
    return length;
}

/* As a tick in the kernel would, where the instruction does the same in user mode. */
static size_t translate_as_kernel(const uint8_t *code, size_t size, uint32_t file_offset,
                                  uop_list *ops)
{
    struct common_translation common = {.out = {.file_offset = file_offset, .in_kernel = true}};
    memcpy(common.out.code, code, MIN(size, FETCH_BYTES));
    size_t length = (size_t)(translate_common(&common) ?: translate_rarer(&common));
    if (!length || common.out.is_rough || common.in.form.kind == COMMON_SYSTEM ||
        common.in.prefixes & PREFIX_GS)
        return x86_arch.translate(code, size, file_offset, ops);
    for (size_t i = 0; i < common.out.count; i++)
        vector_push(ops, common.out.ops[i]);
    return length;
}

static void compare(struct bench *bench, const char *what, unsigned number, uint64_t predicted,
                    uint64_t doubt, uint64_t actual)
{
    bool rounds = real_rules[bench->instruction.decoded.mnemonic].translate;
    bench->all_known &= doubt <= (rounds ? 0xff : 0);
    if (!((predicted ^ actual) & ~doubt) || bench->faults++ > 40)
        return;
    char text[128];
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    const struct random_instruction *in = &bench->instruction;
    ZydisFormatterFormatInstruction(&formatter, &in->decoded, in->operands,
                                    in->decoded.operand_count_visible, text, sizeof text,
                                    bench->before.ip, NULL);
    print_message("%s: %s %u is %" PRIx64 ", not %" PRIx64 " (unknown: %" PRIx64 ")\n", text, what,
                  number, actual, predicted, doubt);
}

/* Calls `visit` for each register that both the interpreter and the CPU have. */
static void each_register(struct bench *bench, const struct cpu_registers *registers,
                          void (*visit)(struct bench *, unsigned, uint64_t))
{
    for (unsigned i = 0; i < 16; i++)
        visit(bench, i, registers->general[i]);
    for (unsigned i = 0; i < 8 && cpu_lane_count(16); i++)
        visit(bench, X86_MASKS + i, registers->masks[i]);
    for (unsigned v = 0; v < 32; v++)
        for (unsigned i = 0; i < x86_lane_count(v) && i < cpu_lane_count(v); i++)
            visit(bench, x86_first_lane(v) + i, registers->vectors[v][i]);
}

static void give_known(struct bench *bench, unsigned reg, uint64_t value)
{
    set_register(bench->machine, (uint8_t)reg, value);
}

/* Unknown bytes hold rubbish. Rounding leaves the lowest ones unknown, so those are common. */
static void give_partly(struct bench *bench, unsigned reg, uint64_t value)
{
    uint64_t r = next_random(&bench->seed);
    uint8_t unknown = r & 1   ? 0
                      : r & 2 ? (uint8_t)(r >> 8 & r >> 16)
                              : (uint8_t)((1 << (r >> 8 & 3)) - 1);
    bench->machine->value[reg] = value ^ (spread_bytes(unknown) & r * 0x9e3779b97f4a7c15);
    bench->machine->unknown[reg] = unknown;
}

static void check_register(struct bench *bench, unsigned reg, uint64_t actual)
{
    compare(bench, "register", reg, bench->machine->value[reg],
            spread_bytes(bench->machine->unknown[reg]), actual);
}

/* With `kills_flags`, an instruction that sets all flags follows, so that this one's are dead. With
 * `by_itself`, the tick finds no translation and makes its own. */
static void interpret(struct bench *bench, bool has_unknowns, bool kills_flags, bool by_itself)
{
    static const uint8_t compare_eax_with_itself[] = {0x39, 0xc0};
    struct random_instruction *in = &bench->instruction;
    memcpy(in->bytes + in->decoded.length, compare_eax_with_itself, 2);
    SCOPED(vector_free) uop_list ops = {0};
    arch_translate_run(bench->arch, in->bytes, in->decoded.length + 2U * kills_flags,
                       INSTRUCTION_AT, RUN_ALL, &ops);
    memcpy(native.arrays->code.ops + OWN_OPS, ops.items, ops.count * sizeof *ops.items);

    struct machine *m = bench->machine;
    reset_machine(m, 0, 1);
    each_register(bench, &bench->before, has_unknowns ? give_partly : give_known);
    m->flags_unknown = has_unknowns ? next_random(&bench->seed) % 3 * 11 & FLAG_ALL : 0;
    m->flags = x86_flags(bench->before.flags) ^ (m->flags_unknown & next_random(&bench->seed));
    set_register(m, REG_THREAD, thread_base());
    m->value[REG_BIAS] = (uintptr_t)bench->code;
    m->regions[m->regions_used++] = native.regions->items[0];
    m->file = location_of(1, 0);
    m->window_size = CODE_BYTES;
    m->generation++;
    m->pc = OWN_OPS;
    if (by_itself) {
        m->regions[1].flags = REGION_READABLE | REGION_SETTLED;
        native.arrays->code.ops[OWN_OPS] =
            (struct uop){OP_CONTINUE, REG_SINK, REG_ZERO, REG_ZERO, INSTRUCTION_AT};
    }
    m->began_ns = bench->harness ? clock_ns(CLOCK_MONOTONIC) : 0;
    if (bench->harness)
        harness_run(bench->harness);
    else
        run_trace(m);
}

static void check_destination(struct bench *bench, bool kills_flags)
{
    const struct trace *trace = &bench->machine->trace;
    uint64_t next = bench->before.ip + bench->instruction.decoded.length;
    uint64_t target = bench->after.ip - (uintptr_t)bench->code;
    if (trace->branch_count)
        compare(bench, "target", 0, location_offset(trace->branches[0].to), 0, target);
    else if (trace->end == END_FOREIGN_CODE)
        compare(bench, "leaves", 0, true, 0, target >= CODE_BYTES - (FETCH_BYTES - 1));
    else
        compare(bench, "next", 0, next, 0, bench->after.ip);
    bool all_known = bench->all_known;
    if (!kills_flags)
        compare(bench, "flags", 0, bench->machine->flags, bench->machine->flags_unknown,
                x86_flags(bench->after.flags));
    bench->all_known = all_known;
}

static void run_trial(struct bench *bench)
{
    struct random_instruction *in = &bench->instruction;
    uint64_t r = next_random(&bench->seed), data = (uintptr_t)bench->data;
    make_registers(&bench->seed, &bench->before);
    bench->before.ip = (uintptr_t)bench->code + INSTRUCTION_AT;
    if (!aim_at_memory(&bench->seed, in, &bench->before, data + 512))
        return;
    for (size_t at = 512; at < 832; at += 8)
        memcpy(bench->data + at, &bench->before.vectors[at / 64][at / 8 % 8], 8);
    bool kills_flags = !(r & 12);
    memset(bench->code, INT3, CODE_BYTES);
    memcpy(bench->code + INSTRUCTION_AT, in->bytes, in->decoded.length);
    interpret(bench, !(r & 3), kills_flags, (r & 12) == 4 && is_common(in, false));
    const struct trace *trace = &bench->machine->trace;
    if ((trace->end != END_UNTRANSLATED && trace->end != END_FOREIGN_CODE) ||
        trace->instructions > 1U + kills_flags) /* a branch into its own bytes */
        return;
    for (size_t at = 0; at < DATA_BYTES; at += 8) {
        prepare_access(bench->machine, data + at, 8);
        bench->predicted_unknown[at / 8] = (uint8_t)load(bench->machine, data + at, 0);
        memcpy(bench->predicted + at, &bench->machine->loaded, 8);
    }
    bench->after = bench->before;
    if (!cpu_step(&bench->after, !in->decoded.meta.branch_type))
        return;
    bench->all_known = true;
    each_register(bench, &bench->after, check_register);
    for (unsigned at = 0; at < DATA_BYTES; at += 8)
        compare(bench, "memory", at, *(loose_word *)(bench->predicted + at),
                spread_bytes(bench->predicted_unknown[at / 8]), *(loose_word *)(bench->data + at));
    check_destination(bench, kills_flags);
    bench->by_mnemonic[in->decoded.mnemonic].run++;
    bench->by_mnemonic[in->decoded.mnemonic].fully_known += bench->all_known;
}

/* Random bytes favour a few instructions, so each form gets a quota. */
static void run_trials(struct bench *bench)
{
    uint64_t effort = test_effort();
    SCOPED(table_free) struct table quotas = {.key_size = 8, .entry_size = 16};
    for (uint64_t i = 0; i < CANDIDATES * effort; i++) {
        const ZydisDecodedInstruction *in = &bench->instruction.decoded;
        if (!make_instruction(&bench->seed, &bench->instruction))
            continue;
        uint64_t form = (uint64_t)in->mnemonic << 32 | (uint64_t)in->avx.vector_length << 20 |
                        (uint64_t)in->encoding << 16 | (uint64_t)in->operand_width << 8 |
                        (in->opcode & 7U) << 2 | (uint64_t)(in->raw.modrm.mod == 3) << 1 |
                        (in->avx.mask.reg > ZYDIS_REGISTER_K0);
        uint64_t *used = (uint64_t *)table_insert(&quotas, &form, NULL) + 1;
        unsigned repeats = real_rules[in->mnemonic].translate ? 10 : 1;
        bool is_modelled = find_rule(in);
        if (is_common(&bench->instruction, true))
            repeats = 4, is_modelled = true;
        bench->by_mnemonic[in->mnemonic].is_modelled |=
            find_rule(in) || (is_modelled && in->meta.isa_ext == ZYDIS_ISA_EXT_BASE);
        if ((*used)++ < (is_modelled ? TRIALS_PER_FORM : 1) * effort)
            while (repeats--)
                run_trial(bench);
    }
}

static void compare_with_the_cpu(const struct arch *arch, const struct harness *harness,
                                 uint64_t seed)
{
    auto_free struct bench *bench = NEW(struct bench);
    auto_free struct machine *own_machine = NEW(struct machine);
    bench->seed = seed;
    bench->arch = arch;
    bench->harness = harness;
    bench->machine = harness ? harness->machine : own_machine;
    bench->code = mmap(NULL, 3 * (size_t)CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    assert_true(bench->code != MAP_FAILED);
    bench->data = bench->code + 2 * (size_t)CODE_BYTES;
    /* A mapping of its own, or the kernel's would overlap the region that the code is given. */
    assert_int_equal(mprotect(bench->data, CODE_BYTES, PROT_READ | PROT_WRITE), 0);
    memset(bench->data, 0x5a, DATA_BYTES);
    uint64_t code = (uintptr_t)bench->code, data = (uintptr_t)bench->data;
    struct region regions[] = {{code, code + CODE_BYTES, code, .file = 1},
                               {data, data + DATA_BYTES, .flags = REGION_READABLE}};
    region_list list = {regions, ARRAY_SIZE(regions)};
    native.regions = &list;
    native.arrays = harness ? &harness->programs.arrays : native_arrays();
    cpu_prepare();
    run_trials(bench);
    native.regions = NULL;

    unsigned trials = 0, modelled = 0, never_known = 0;
    for (ZydisMnemonic mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++) {
        trials += bench->by_mnemonic[mnemonic].run;
        modelled +=
            bench->by_mnemonic[mnemonic].is_modelled && bench->by_mnemonic[mnemonic].fully_known;
        if (bench->by_mnemonic[mnemonic].is_modelled &&
            bench->by_mnemonic[mnemonic].run >= TRIALS_PER_FORM &&
            !bench->by_mnemonic[mnemonic].fully_known) {
            print_message("%s never gave a known result\n", ZydisMnemonicGetString(mnemonic));
            never_known++;
        }
    }
    print_message("%u trials; %u mnemonics gave known results\n", trials, modelled);
    assert_int_equal(bench->faults, 0);
    assert_int_equal(never_known, 0);
    assert_true(modelled > 250); /* those of SSE4.1 and before */
}

TEST(each_instruction_does_what_the_cpu_does)
{
    compare_with_the_cpu(&x86_arch, NULL, 1);
}

TEST(each_instruction_does_what_the_cpu_does_as_translated_in_the_kernel)
{
    struct arch in_kernel = x86_arch;
    in_kernel.translate = translate_as_kernel;
    compare_with_the_cpu(&in_kernel, NULL, 3);
}

TEST(each_instruction_does_what_the_cpu_does_in_bpf)
{
    skip_without_root();
    SCOPED(harness_close) struct harness harness = {0};
    harness_open(&harness, "interpret", SOURCE_RUNAHEAD);
    compare_with_the_cpu(&x86_arch, &harness, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instruction_does_what_the_cpu_does),
        cmocka_unit_test(each_instruction_does_what_the_cpu_does_as_translated_in_the_kernel),
        cmocka_unit_test(each_instruction_does_what_the_cpu_does_in_bpf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
