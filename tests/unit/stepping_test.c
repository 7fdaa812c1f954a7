/* Real programs: the interpreter predicts a trace, and then the program is single-stepped along it.
 * SPROFD_TEST_EFFORT=N multiplies the number of branches. */
#include "tests/unit/check.h"

#include <inttypes.h>

#include "arch/x86/instruction_set.h"
#include "collect/code_cache.h"
#include "tests/unit/mappings.h"
#include "tests/unit/native_host.h"
#include "tests/unit/stepper.h"

enum { BRANCHES_PER_PROGRAM = 6000, TRACES_FROM_THE_START = 15 };

struct subject {
    struct stepper stepper;
    struct machine *machine;
    struct code_cache cache;
    VECTOR(struct code_file) files; /* numbered from 1 */
    region_list regions;
    uint64_t branches, traces, complete, instructions, steps;
};

static void subject_free(struct subject *subject)
{
    stepper_kill(&subject->stepper);
    vector_for_each (file, &subject->files)
        elf_file_free(file->elf);
    vector_free(&subject->files);
    vector_free(&subject->regions);
    free(subject->machine);
}

static uint32_t number_file(struct subject *subject, const char *path)
{
    vector_for_each (file, &subject->files)
        if (!strcmp(file->elf->path, path))
            return file->number;
    struct code_file file = {.number = (uint32_t)subject->files.count + 1};
    assert_ok(elf_file_open(path, &file.elf));
    assert_int_equal(fstat(file.elf->fd, &file.status), 0);
    return vector_push(&subject->files, file)->number;
}

static void find_regions(struct subject *subject)
{
    SCOPED(vector_free) mapping_list mappings = read_mappings(subject->stepper.pid);
    subject->regions.count = 0;
    vector_for_each (mapping, &mappings) {
        bool is_code = mapping->permissions[2] == 'x' && mapping->inode;
        vector_push(&subject->regions,
                    {mapping->start, mapping->end, mapping->start - mapping->file_offset,
                     .file = is_code ? number_file(subject, mapping->path) : 0,
                     .flags = REGION_READABLE | REGION_SETTLED});
    }
}

static void predict(struct subject *subject)
{
    const struct user_regs_struct *r = &subject->stepper.registers;
    const uint64_t general[] = {r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
                                r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
    struct machine *m = subject->machine;
    find_regions(subject);
    for (location tried = NO_LOCATION;;) {
        reset_machine(m, 0, 1);
        for (uint8_t reg = 0; reg < (uint8_t)X86_GENERAL_COUNT; reg++)
            set_register(m, reg, general[reg]);
        set_register(m, REG_THREAD, r->fs_base);
        m->flags_unknown = 0;
        m->flags = x86_flags(r->eflags);
        m->generation = native.arrays->controls->generation;
        m->shares_memory = subject->traces % 2; /* so that fences drop lines */
        start_trace(m, r->rip);
        run_trace(m);
        if (!m->trace.wanted)
            return;
        assert_int_not_equal(m->trace.wanted, tried);
        tried = m->trace.wanted;
        code_cache_add(&subject->cache, &subject->files.items[location_file(tried) - 1],
                       location_offset(tried), m->trace.needs_wanted);
        if (m->trace.end != END_UNTRANSLATED)
            return;
    }
}

static location place_now(struct subject *subject)
{
    struct region region;
    uint64_t runtime_address = subject->stepper.registers.rip;
    return host_find_region(NULL, runtime_address, &region) && region.file
               ? location_of(region.file, (uint32_t)(runtime_address - region.bias))
               : NO_LOCATION;
}

/* The stack pointer tells calls and returns from jumps, and the stack holds a call's length. */
static uint32_t kind_of_branch(const struct stepper *stepper, const struct user_regs_struct *before)
{
    uint64_t stack = stepper->registers.rsp, return_address = 0;
    if (stack >= before->rsp)
        return stack > before->rsp ? BRANCH_RETURN : BRANCH_JUMP;
    assert_int_equal(host_read(NULL, &return_address, sizeof return_address, stack), 0);
    return (uint32_t)(return_address - before->rip);
}

static void follow(struct subject *subject, const struct trace *trace)
{
    for (uint32_t i = 0; i < trace->branch_count;) {
        location from = place_now(subject);
        struct user_regs_struct before = subject->stepper.registers;
        if (!stepper_step(&subject->stepper))
            continue;
        location to = place_now(subject);
        if (from != trace->branches[i].from || to != trace->branches[i].to)
            fail_msg("branch %u after %" PRIx64 " is %" PRIx64 " -> %" PRIx64 ", not %" PRIx64
                     " -> %" PRIx64,
                     i, trace->start, from, to, trace->branches[i].from, trace->branches[i].to);
        assert_int_equal(trace->branches[i].kind, kind_of_branch(&subject->stepper, &before));
        i++;
    }
    while (trace->stop && place_now(subject) != trace->stop)
        assert_false(stepper_step(&subject->stepper));
    subject->branches += trace->branch_count;
    subject->traces++;
    subject->instructions += trace->instructions;
    subject->steps += subject->machine->steps;
    subject->complete += trace->end == END_FULL || trace->end == END_SYSTEM_CALL;
}

static void check_program(char *const *command)
{
    SCOPED(subject_free) struct subject subject = {.machine = NEW(struct machine)};
    native.arrays = native_arrays();
    native.regions = &subject.regions;
    code_cache_init(&subject.cache, native.arrays);
    uint64_t seed = 1;
    while (subject.branches < BRANCHES_PER_PROGRAM * test_effort()) {
        stepper_start(&subject.stepper, command);
        native.pid = subject.stepper.pid;
        for (unsigned i = 0;
             !subject.stepper.has_exited && subject.branches < BRANCHES_PER_PROGRAM * test_effort();
             i++) {
            predict(&subject);
            follow(&subject, &subject.machine->trace);
            if (i < TRACES_FROM_THE_START)
                stepper_step(&subject.stepper);
            else
                stepper_skip(&subject.stepper, (unsigned)(next_random(&seed) % 4000));
        }
        stepper_kill(&subject.stepper);
    }
    native.regions = NULL;
    print_message("%" PRIu64 " branches in %" PRIu64 " traces, %" PRIu64
                  " of them complete, %.2f ops an instruction\n",
                  subject.branches, subject.traces, subject.complete,
                  (double)subject.steps / (double)subject.instructions);
    assert_true(subject.complete > subject.traces / 2);
}

static char *const python[] = {
    "/usr/bin/python3", "-c",
    "import json, re, zlib\n"
    "while True:\n"
    "    rows = [{'name': 'x%d' % i * (i % 40), 'value': i / 7} for i in range(500)]\n"
    "    text = json.dumps(sorted(rows, key=lambda row: row['name'][::-1]))\n"
    "    json.loads(zlib.decompress(zlib.compress(re.sub('x+1', 'y', text).encode())))\n",
    NULL};

TEST(predictions_hold_for_python)
{
    check_program(python);
}

TEST(predictions_hold_for_perl)
{
    check_program((char *[]){"perl", "-e",
                             "while (1) { my %h = map { sprintf('%.3f', $_ / 3) => lc('Ab' x $_) } "
                             "1..300; index(join(',', sort values %h), 'c') }",
                             NULL});
}

TEST(predictions_hold_for_a_cxx_compiler)
{
    check_program((char *[]){"clang++-19", "-fintegrated-cc1", "-O2", "-S", "-o", "-", "-include",
                             "regex", "-x", "c++", "/dev/null", NULL});
}

/* glibc picks its string routines by the CPU's features. */
static void check_python_without(const char *features)
{
    auto_free char *setting = string_format("glibc.cpu.hwcaps=%s", features);
    setenv("GLIBC_TUNABLES", setting, true);
    check_program(python);
    unsetenv("GLIBC_TUNABLES");
}

TEST(predictions_hold_for_the_avx2_string_routines)
{
    check_python_without("-AVX512F,-AVX512VL,-AVX512BW");
}

TEST(predictions_hold_for_the_sse2_string_routines)
{
    check_python_without(
        "-AVX512F,-AVX512VL,-AVX512BW,-AVX2,-AVX,-AVX_Fast_Unaligned_Load,-SSE4_2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(predictions_hold_for_python),
        cmocka_unit_test(predictions_hold_for_perl),
        cmocka_unit_test(predictions_hold_for_a_cxx_compiler),
        cmocka_unit_test(predictions_hold_for_the_avx2_string_routines),
        cmocka_unit_test(predictions_hold_for_the_sse2_string_routines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
