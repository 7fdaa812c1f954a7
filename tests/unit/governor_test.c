#include "tests/unit/check.h"

#include "base/clock.h"
#include "base/number.h"
#include "collect/governor.h"
#include "collect/programs.h"

#define HOST_BUDGET 0.005
#define COLD_NS (10 * MILLISECOND)

/* What a machine's work costs, in microseconds. With no CPUs, it is one thread that is sampled. */
struct machine {
    uint64_t cpus, busy_percent;
    uint64_t tick_us, collecting_us; /* for each trace */
    uint64_t steady_us, flush_us;    /* each second, and each minute */
    uint64_t passed_percent;         /* of the ticks, for their program */
    uint64_t branch_speed;           /* times the nominal one, where branches are counted */
};

struct simulation {
    struct governor governor;
    struct statistics statistics;
    struct host_usage host;
    unsigned changes;
};

static struct simulation simulation_new(double budget, enum source source)
{
    struct governor governor = governor_new(budget, source, 6 * MICROSECOND);
    return (struct simulation){
        governor, {.timer_ns = governor.period_ns}, {.interrupts_idle_cpus = true}};
}

/* Returns the share of the time that those seconds cost, cache misses included. */
static double run_for(struct simulation *run, const struct machine *machine, int seconds)
{
    uint64_t cost_ns = 0, capacity_ns = MAX(machine->cpus, 1) * SECOND;
    run->host.cpus = machine->cpus;
    for (int second = 0; second < seconds; second++) {
        uint64_t period_ns = run->governor.period_ns;
        uint64_t timers = capacity_ns / (machine->cpus ? period_ns : run->statistics.timer_ns);
        uint64_t traces = capacity_ns / period_ns * machine->busy_percent / 100;
        if (machine->branch_speed) {
            timers *= machine->branch_speed;
            traces *= machine->branch_speed;
            run->statistics.watched_ns += capacity_ns;
        }
        uint64_t spacing_ns = run->host.spacing_ns, passed = traces * machine->passed_percent / 100;
        traces -= passed;
        uint64_t further = 0;
        if (spacing_ns) { /* the ticks of a burst put off its end */
            uint64_t pause_ns = machine->tick_us * MICROSECOND + run->governor.interrupt_ns;
            further = traces * pause_ns / (spacing_ns - pause_ns);
            traces += further;
            run->statistics.paused_ns += traces * pause_ns;
        }
        run->statistics.drops[DROP_WELL_SAMPLED] += passed;
        uint64_t tick_ns = traces * machine->tick_us * MICROSECOND;
        uint64_t collector_ns = traces * machine->collecting_us * MICROSECOND;
        uint64_t user_ns = collector_ns + MICROSECOND * (machine->steady_us +
                                                         (second % 60 ? 0 : machine->flush_us));
        run->statistics.ticks += timers * machine->busy_percent / 100 + further;
        run->statistics.tick_ns += tick_ns;
        run->statistics.collector_ns += collector_ns;
        run->host.user_ns += user_ns;
        run->host.wall_ns += SECOND;
        uint64_t cache_misses_ns =
            MAX(tick_ns * MIN(spacing_ns ?: period_ns, COLD_NS) / COLD_NS, tick_ns / 7);
        cost_ns +=
            (timers + further) * run->governor.interrupt_ns + tick_ns + cache_misses_ns + user_ns;
        run->changes += period_ns != governor_update(&run->governor, &run->statistics,
                                                     machine->cpus ? &run->host : NULL);
    }
    return (double)cost_ns / (double)(capacity_ns * (uint64_t)seconds);
}

TEST(a_threads_cost_settles_under_the_budget_and_near_it_if_its_timer_allows)
{
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        double budget = (double)(1 + next_random(&seed) % 200) / 1000;
        const struct machine thread = {0, 100, 2 + next_random(&seed) % 300,
                                       next_random(&seed) % 50};
        struct simulation run = simulation_new(budget, next_random(&seed) % SOURCE_COUNT);
        run_for(&run, &thread, 20);
        double share = run_for(&run, &thread, 20);
        assert_true(share <= budget);
        assert_true(share > budget / 2 || run.governor.period_ns == run.statistics.timer_ns);
    }
}

TEST(code_that_takes_branches_quickly_stays_within_the_budget)
{
    for (uint64_t cpus = 0; cpus <= 8; cpus += 8) {
        for (uint64_t speed = 1; speed <= 6; speed++) {
            const struct machine machine = {cpus, 100, 12, 5, .branch_speed = speed};
            double budget = cpus ? HOST_BUDGET : 0.2;
            struct simulation run = simulation_new(budget, SOURCE_HARDWARE);
            run_for(&run, &machine, 300);
            double share = run_for(&run, &machine, 300);
            assert_true(share <= budget && share > budget / 4);
        }
    }
}

TEST(a_thread_gets_its_rate_back_once_its_code_is_translated)
{
    struct machine thread = {0, 100, 35, 1000};
    struct simulation run = simulation_new(0.2, SOURCE_RUNAHEAD);
    run_for(&run, &thread, 1);
    assert_true(run_for(&run, &thread, 1) <= 0.2);
    thread.collecting_us = 5;
    run_for(&run, &thread, 4);
    assert_true(run_for(&run, &thread, 1) > 0.1);
}

TEST(any_busy_machine_settles_within_the_budget_and_uses_most_of_it)
{
    uint64_t seed = 9;
    for (int round = 0; round < 300; round++) {
        struct machine machine = {.cpus = 2 + next_random(&seed) % (round % 2 ? 15 : 255),
                                  .busy_percent = 100,
                                  .tick_us = 2 + next_random(&seed) % 70,
                                  .collecting_us = next_random(&seed) % 150,
                                  .steady_us = next_random(&seed) % 2000,
                                  .flush_us = next_random(&seed) % 50000};
        struct simulation run = simulation_new(HOST_BUDGET, SOURCE_RUNAHEAD);
        run_for(&run, &machine, 120);
        double share = run_for(&run, &machine, 600);
        assert_true(share <= HOST_BUDGET && share > 0.6 * HOST_BUDGET);
    }
}

TEST(a_quiet_machine_keeps_a_period_that_is_safe_when_it_gets_busy)
{
    struct machine machine = {4, 3, 40, 5, 300, 5000};
    struct simulation run = simulation_new(HOST_BUDGET, SOURCE_RUNAHEAD);
    run_for(&run, &machine, 600);
    assert_in_range(run.governor.period_ns, 19 * MILLISECOND, 27 * MILLISECOND);
    machine.busy_percent = 100;
    assert_true(run_for(&run, &machine, 5) <= HOST_BUDGET);
}

TEST(bursts_stay_within_the_budget_and_give_more_traces)
{
    for (uint64_t cpus = 2; cpus <= 256; cpus *= 2) {
        const struct machine machine = {cpus, 100, 20 + cpus % 60, 15, 500, 10000};
        struct simulation even = simulation_new(HOST_BUDGET, SOURCE_RUNAHEAD), bursts = even;
        bursts.host.spacing_ns = 200 * MICROSECOND;
        run_for(&even, &machine, 120);
        run_for(&bursts, &machine, 120);
        double share = run_for(&bursts, &machine, 600);
        assert_true(share <= HOST_BUDGET && share > 0.6 * HOST_BUDGET);
        assert_true(governor_tick_period_ns(&bursts.governor) < even.governor.period_ns);
    }
}

TEST(ticks_that_are_passed_over_raise_the_rate_until_a_new_release_takes_over)
{
    struct machine machine = {8, 100, 50, 15, 500, 10000};
    struct simulation run = simulation_new(HOST_BUDGET, SOURCE_RUNAHEAD);
    run_for(&run, &machine, 120);
    uint64_t period_ns = run.governor.period_ns;
    machine.passed_percent = 80;
    assert_true(run_for(&run, &machine, 60) <= HOST_BUDGET);
    assert_true(run.governor.period_ns < period_ns / 2);
    machine.passed_percent = 0;
    run_for(&run, &machine, 1);
    assert_true(run_for(&run, &machine, 5) <= HOST_BUDGET);
}

TEST(a_few_machines_serve_any_number_of_cpus)
{
    assert_int_equal(programs_machine_count(HOST_BUDGET, 2, 2), 2);
    assert_int_equal(programs_machine_count(HOST_BUDGET, 2, 255), 4);
    assert_int_equal(programs_machine_count(HOST_BUDGET, 256, 256), 6);
}

TEST(flushes_do_not_shake_the_period)
{
    const struct machine machine = {2, 100, 40, 10, 500, 20000};
    struct simulation run = simulation_new(HOST_BUDGET, SOURCE_RUNAHEAD);
    run_for(&run, &machine, 120);
    run.changes = 0;
    run_for(&run, &machine, 3600);
    assert_in_range(run.changes, 0, 2);
}

TEST(sampling_goes_on_when_the_background_alone_passes_the_budget)
{
    const struct machine machine = {2, 100, 40, 10, 20000};
    struct simulation run = simulation_new(HOST_BUDGET, SOURCE_RUNAHEAD);
    double share = run_for(&run, &machine, 600);
    assert_in_range(run.governor.period_ns, 300 * MILLISECOND, 500 * MILLISECOND);
    assert_float_equal(governor_share(&run.governor), share, share / 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_threads_cost_settles_under_the_budget_and_near_it_if_its_timer_allows),
        cmocka_unit_test(code_that_takes_branches_quickly_stays_within_the_budget),
        cmocka_unit_test(a_thread_gets_its_rate_back_once_its_code_is_translated),
        cmocka_unit_test(any_busy_machine_settles_within_the_budget_and_uses_most_of_it),
        cmocka_unit_test(a_quiet_machine_keeps_a_period_that_is_safe_when_it_gets_busy),
        cmocka_unit_test(bursts_stay_within_the_budget_and_give_more_traces),
        cmocka_unit_test(ticks_that_are_passed_over_raise_the_rate_until_a_new_release_takes_over),
        cmocka_unit_test(a_few_machines_serve_any_number_of_cpus),
        cmocka_unit_test(flushes_do_not_shake_the_period),
        cmocka_unit_test(sampling_goes_on_when_the_background_alone_passes_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
