#include "collect/governor.h"

#include "base/clock.h"
#include "base/number.h"

enum { TICKS_PER_DECISION = 100 };

#define SHORTEST_PERIOD_NS UINT64_C(50021)
#define LONGEST_PERIOD_NS SECOND

/* Aims below the budget, and moves only when outside this band, so that the period settles. */
#define AIM 0.92
#define LOWEST_SHARE 0.65

/* How much more a tick costs when it is so rare that the CPU's caches have forgotten it. */
#define COLD_FACTOR 1.6

static const uint64_t usual_trace_ns[SOURCE_COUNT] = {
    [SOURCE_HARDWARE] = 6 * MICROSECOND,
    [SOURCE_RUNAHEAD] = 50 * MICROSECOND,
    [SOURCE_IP] = 2 * MICROSECOND,
};

uint64_t period_at_least(double period_ns)
{
    uint64_t rung = SHORTEST_PERIOD_NS;
    while ((double)rung < period_ns && rung < LONGEST_PERIOD_NS)
        rung += rung / 6;
    return rung;
}

struct governor governor_new(double budget, enum source source, uint64_t interrupt_ns)
{
    double trace_ns = (double)(interrupt_ns + usual_trace_ns[source]);
    double period_ns = trace_ns / (budget * AIM);
    if (period_ns > (double)MILLISECOND)
        period_ns *= COLD_FACTOR;
    return (struct governor){budget, interrupt_ns, period_at_least(period_ns)};
}

uint64_t governor_update(struct governor *governor, const struct statistics *statistics,
                         uint64_t other_ns)
{
    uint64_t cost_ns = (statistics->ticks + statistics->locked_ticks) * governor->interrupt_ns +
                       statistics->tick_ns + statistics->collector_ns + other_ns;
    double spent_ns = cost_ns > governor->cost_ns ? (double)(cost_ns - governor->cost_ns) : 0;
    uint64_t ticks = statistics->ticks - governor->ticks;
    if (ticks < TICKS_PER_DECISION)
        return governor->period_ns;
    double share = spent_ns / ((double)ticks * (double)statistics->timer_ns);
    governor->ticks = statistics->ticks;
    governor->cost_ns = cost_ns;
    double load = share / governor->budget;
    if (load > 1 || load < LOWEST_SHARE)
        governor->period_ns =
            period_at_least((double)statistics->period_ns * MIN(MAX(load / AIM, 0.5), 4.0));
    return governor->period_ns;
}
