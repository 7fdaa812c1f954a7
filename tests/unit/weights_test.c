#include "tests/unit/check.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_that_cuts_traces_short_weighs_as_much_for_each_tick),
        cmocka_unit_test(a_trace_gains_nothing_by_being_short_itself),
        cmocka_unit_test(a_spin_wait_and_a_system_call_are_not_made_up_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
