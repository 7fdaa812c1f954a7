#include "tests/unit/check.h"

#include "bpf/records.h"
#include "collect/weights.h"

static struct weights weights;
static struct trace trace;

static uint64_t weigh(uint32_t file, enum trace_end end, uint32_t instructions)
{
    trace.start = location_of(file, 0x5000);
    trace.end = (uint8_t)end;
    trace.instructions = instructions;
    return weigh_trace(&weights, &trace);
}

static void code_that_cuts_traces_short_weighs_as_much_for_each_tick(void **state)
{
    (void)state;
    uint64_t cut = 0, full = 0;
    for (int tick = 0; tick < 1000; tick++) {
        cut += 64 * weigh(1, END_CONDITION, 64);
        full += FULL_INSTRUCTIONS * weigh(2, END_FULL, FULL_INSTRUCTIONS);
    }
    assert_in_range(cut, full * 99 / 100, full);
}

static void a_trace_gains_nothing_by_being_short_itself(void **state)
{
    (void)state;
    uint64_t full = weigh(3, END_FULL, FULL_INSTRUCTIONS);
    assert_int_equal(weigh(3, END_CONDITION, 10), full);
}

static void a_spin_wait_and_a_system_call_are_not_made_up_for(void **state)
{
    (void)state;
    uint64_t first = weigh(4, END_SPIN, 10);
    for (int tick = 0; tick < 100; tick++)
        assert_int_equal(weigh(4, tick % 2 ? END_SPIN : END_SYSTEM_CALL, 10), first);
}

static void a_longer_trace_weighs_no_more_in_all(void **state)
{
    (void)state;
    assert_int_equal(2 * weigh(5, END_FULL, 2 * FULL_INSTRUCTIONS),
                     weigh(5, END_FULL, FULL_INSTRUCTIONS));
}

static void as_much_weight_enters_system_calls_as_leaves_them(void **state)
{
    (void)state;
    uint64_t entered = 0, left = 0;
    trace.kind = RECORD_TRACE | RECORD_IN_KERNEL;
    for (int tick = 0; tick < 20000; tick++) {
        trace.starts_system_call = tick % 4 == 0;
        trace.ends_system_call = !trace.starts_system_call;
        *(trace.starts_system_call ? &entered : &left) +=
            weigh(9, END_FULL, FULL_KERNEL_INSTRUCTIONS);
    }
    trace.kind = 0;
    assert_in_range(entered, left * 95 / 100, left);
}

/* A loop whose one branch has two targets, and takes the second one time in four. */
static uint64_t weigh_loop(uint32_t file, bool is_regular, uint32_t instructions)
{
    enum { TRACES = 2000, BRANCHES = 200 };
    unsigned seed = 1;
    uint64_t sum = 0;
    trace.branch_count = BRANCHES;
    for (int tick = 0; tick < TRACES; tick++) {
        for (uint32_t i = 0; i < BRANCHES; i++) {
            uint32_t turn = is_regular ? i : (uint32_t)rand_r(&seed);
            trace.branches[i] = (struct branch){location_of(file, 0x5100),
                                                location_of(file, turn % 4 ? 0x5000 : 0x5040)};
        }
        sum += weigh(file, END_FULL, instructions);
    }
    trace.branch_count = 0;
    return sum / TRACES;
}

static void branches_that_cannot_be_foreseen_make_a_trace_weigh_less(void **state)
{
    (void)state;
    assert_true(2 * weigh_loop(6, false, FULL_INSTRUCTIONS) <
                weigh_loop(7, true, FULL_INSTRUCTIONS));
}

static void records_of_hardware_all_weigh_alike(void **state)
{
    (void)state;
    assert_int_equal(weigh_loop(8, false, 0), weigh(8, END_FULL, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_that_cuts_traces_short_weighs_as_much_for_each_tick),
        cmocka_unit_test(a_trace_gains_nothing_by_being_short_itself),
        cmocka_unit_test(a_spin_wait_and_a_system_call_are_not_made_up_for),
        cmocka_unit_test(a_longer_trace_weighs_no_more_in_all),
        cmocka_unit_test(as_much_weight_enters_system_calls_as_leaves_them),
        cmocka_unit_test(branches_that_cannot_be_foreseen_make_a_trace_weigh_less),
        cmocka_unit_test(records_of_hardware_all_weigh_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
