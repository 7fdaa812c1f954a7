/* The ways through a kernel's thunks, as single branches. */
#include "tests/unit/check.h"

#include "collect/thunks.h"

enum { VMLINUX = 1, MODULE };
enum { CALL = 5 }; /* the kind of a call is its length */
enum { THUNK = 0x9000, RETURN_THUNK = 0x9800, THUNKS_END = 0xa000 };

#define V(offset) location_of(VMLINUX, offset)
#define M(offset) location_of(MODULE, offset)
#define GENERATED(offset) location_of(FIRST_GENERATED_FILE, offset)
#define LIST(...)                                                                                  \
    (const struct branch[]){__VA_ARGS__},                                                          \
        sizeof((const struct branch[]){__VA_ARGS__}) / sizeof(struct branch)

/* Returns where the new trace stops. */
static location check_passage(const struct branch *ran, uint32_t count,
                              const struct branch *expected, uint32_t expected_count)
{
    struct code_files files = {.by_number = TABLE_OF(struct code_file, number)};
    for (uint32_t number = VMLINUX; number <= MODULE; number++) {
        struct code_file *file = table_insert(&files.by_number, &number, NULL);
        file->key = (struct file_key){.inode = number - VMLINUX, .device = KERNEL_DEVICE};
    }
    static struct trace trace, direct;
    trace.branch_count = count;
    trace.stop = V(1);
    memcpy(trace.branches, ran, count * sizeof *ran);
    pass_over_thunks(&files, (struct kernel_thunks){THUNK, THUNKS_END, RETURN_THUNK}, &trace,
                     &direct);
    table_free(&files.by_number);
    assert_int_equal(direct.branch_count, expected_count);
    assert_memory_equal(direct.branches, expected, expected_count * sizeof *expected);
    return direct.stop;
}

TEST(a_call_through_a_retpoline_counts_to_its_target)
{
    check_passage(LIST({M(0x10), V(THUNK), CALL}, {V(THUNK), V(THUNK + 6), CALL},
                       {V(THUNK + 10), V(0x200), BRANCH_RETURN},
                       {V(0x210), M(0x15), BRANCH_RETURN}),
                  LIST({M(0x10), V(0x200), CALL}, {V(0x210), M(0x15), BRANCH_RETURN}));
}

TEST(a_jump_to_the_return_thunk_is_a_return_wherever_that_leads_first)
{
    check_passage(LIST({V(0x10), V(RETURN_THUNK), BRANCH_JUMP}, {V(RETURN_THUNK), V(0x7000), CALL},
                       {V(0x7005), M(0x20), BRANCH_RETURN}),
                  LIST({V(0x10), M(0x20), BRANCH_RETURN}));
}

TEST(a_generated_thunk_is_passed_over_and_a_trampoline_is_not)
{
    check_passage(LIST({V(0x10), GENERATED(0x23), CALL}, {GENERATED(0x23), M(0), BRANCH_JUMP},
                       {M(0), GENERATED(0x100), CALL}, {GENERATED(0x140), V(0x500), CALL}),
                  LIST({V(0x10), M(0), CALL}, {M(0), GENERATED(0x100), CALL},
                       {GENERATED(0x140), V(0x500), CALL}));
}

TEST(the_same_offsets_in_a_module_are_no_thunks)
{
    check_passage(LIST({M(0x10), M(THUNK), CALL}, {M(THUNK), M(RETURN_THUNK), BRANCH_JUMP}),
                  LIST({M(0x10), M(THUNK), CALL}, {M(THUNK), M(RETURN_THUNK), BRANCH_JUMP}));
}

TEST(a_trace_that_ends_within_a_thunk_stops_before_it)
{
    location stop = check_passage(LIST({V(0x8), V(0x10), BRANCH_JUMP}, {V(0x18), V(THUNK), CALL},
                                       {V(THUNK), V(THUNK + 6), CALL}),
                                  LIST({V(0x8), V(0x10), BRANCH_JUMP}));
    assert_int_equal(stop, V(0x18));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_through_a_retpoline_counts_to_its_target),
        cmocka_unit_test(a_jump_to_the_return_thunk_is_a_return_wherever_that_leads_first),
        cmocka_unit_test(a_generated_thunk_is_passed_over_and_a_trampoline_is_not),
        cmocka_unit_test(the_same_offsets_in_a_module_are_no_thunks),
        cmocka_unit_test(a_trace_that_ends_within_a_thunk_stops_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
