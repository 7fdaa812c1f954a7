#include "tests/unit/check.h"

#include "base/clock.h"
#include "base/number.h"
#include "collect/governor.h"

enum { INTERRUPT_NS = 8000 };

/* Runs the governor against ticks of a steady cost, and gives the share of CPU time that they take
 * in the end. With `skips`, the timer keeps its first period, as the timers of threads do. */
static double settle(double budget, uint64_t trace_ns, bool skips)
{
    struct governor governor = governor_new(budget, SOURCE_RUNAHEAD, INTERRUPT_NS);
    struct statistics statistics = {.period_ns = governor.period_ns,
                                    .timer_ns = governor.period_ns};
    for (int review = 0; review < 20; review++) {
        statistics.ticks += 1000;
        statistics.tick_ns += trace_ns * 1000 * statistics.timer_ns / statistics.period_ns;
        uint64_t period_ns = governor_update(&governor, &statistics, 0);
        statistics.timer_ns = skips ? statistics.timer_ns : period_ns;
        statistics.period_ns = MAX(period_ns, statistics.timer_ns);
    }
    return (double)INTERRUPT_NS / (double)statistics.timer_ns +
           (double)trace_ns / (double)statistics.period_ns;
}

TEST(the_cost_settles_under_the_budget_and_near_it)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 500; trial++) {
        double budget = (double)(1 + next_random(&seed) % 200) / 1000;
        uint64_t trace_ns = (5 + next_random(&seed) % 300) * MICROSECOND;
        double share = settle(budget, trace_ns, false);
        assert_true(share <= budget && share > budget / 2);
        assert_true(settle(budget, trace_ns, true) <= budget);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cost_settles_under_the_budget_and_near_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
