#include "collect/governor.h"

#include "base/clock.h"
#include "base/number.h"

#define LONGEST_PERIOD_NS SECOND

/* The share of the budget to stay under. Interrupts cost a little more than in their trial. */
#define AIM 0.9

/* Traces keep this share of the budget, whatever the background takes. */
#define LEAST_FOR_TRACES 0.05

/* Each period makes another part of the counts, so one that is a little too long stays. */
#define SLACK 1.3

/* Costs are averaged over some number of periods. On a host they are also averaged over a time,
 * since the daemon's own work comes in bursts, such as a flush. */
#define AVERAGED_PERIODS 100.0
#define HOST_AVERAGED_NS (30.0 * (double)SECOND)
#define TRACES_TO_JUDGE 10.0

/* Of the share of due ticks that become traces. */
#define SUDDEN_RISE 0.3
#define LEAST_TRACED_SHARE 0.125

/* A tick at least this rare finds none of its own data in the CPU's caches. */
#define COLD_PERIOD_NS (10.0 * (double)MILLISECOND)

/* The cache misses after even the most frequent tick, as a share of its time in the program. */
#define LEAST_MISS_SHARE 0.15

/* How much slower than usual a tick is taken to be, until it is measured, if it is not frequent. */
#define COLD_START_FACTOR 1.6

/* How much sooner than its period a tight loop takes that period's branches. */
#define FASTEST_BRANCHING 6

static const uint64_t usual_trace_ns[SOURCE_COUNT] = {
    [SOURCE_HARDWARE] = 6 * MICROSECOND,
    [SOURCE_RUNAHEAD] = 50 * MICROSECOND,
    [SOURCE_IP] = 2 * MICROSECOND,
};

/* The ladder of periods. Twice a period is on it too, as is that of a well-sampled program. */
static uint64_t rung_ns(unsigned rung)
{
    static const uint64_t shortest_ns[] = {50021, 59485, 70740, 84125};
    return shortest_ns[rung % ARRAY_SIZE(shortest_ns)] << rung / ARRAY_SIZE(shortest_ns);
}

struct governor governor_new(double budget, enum source source, uint64_t interrupt_ns)
{
    double wanted_ns = (double)(interrupt_ns + usual_trace_ns[source]) / (budget * AIM);
    if (source == SOURCE_HARDWARE)
        wanted_ns *= FASTEST_BRANCHING;
    if (wanted_ns > (double)MILLISECOND)
        wanted_ns *= COLD_START_FACTOR;
    unsigned rung = 0;
    while ((double)rung_ns(rung) < wanted_ns && rung_ns(rung) < LONGEST_PERIOD_NS)
        rung++;
    return (struct governor){budget, interrupt_ns, source == SOURCE_HARDWARE, rung_ns(rung),
                             .traced_share = 1};
}

/* A rare tick evicts the process's cache lines, and getting them back takes the process about as
 * long again as the program ran. After a frequent one, few are gone. */
static double miss_share(double period_ns)
{
    return MAX(MIN(period_ns / COLD_PERIOD_NS, 1.0), LEAST_MISS_SHARE);
}

/* The cost model. */
static double cost_of(const struct governor *governor, const struct spending *spent,
                      double interrupts, double period_ns, const struct host_usage *host)
{
    double misses = miss_share(period_ns);
    if (host && host->spacing_ns) /* only the first tick of a burst is a rare one */
        misses = (1 + (BURST_PERIODS - 1) * miss_share((double)host->spacing_ns)) /
                 (double)BURST_PERIODS;
    double cache_misses_ns = spent->program_ns * misses;
    return interrupts * (double)governor->interrupt_ns + spent->extra_ns + spent->program_ns +
           cache_misses_ns + spent->collector_ns + spent->background_ns;
}

/* A counter starts again when the process that keeps it is replaced. */
static double advance(uint64_t *seen, uint64_t now)
{
    uint64_t growth = now - MIN(*seen, now);
    *seen = now;
    return (double)growth;
}

static struct spending measure(struct governor *governor, const struct statistics *statistics,
                               const struct host_usage *host)
{
    double timer_ns = (double)(host ? governor->period_ns : statistics->timer_ns);
    double period_ns = MAX((double)governor->period_ns, timer_ns);
    const uint64_t *drops = statistics->drops;
    double interrupted = advance(&governor->seen.ticks, statistics->ticks);
    double late = advance(&governor->seen.late_ticks, drops[DROP_LATE]);
    double passed = advance(&governor->seen.passed_ticks,
                            drops[DROP_EXCLUDED] + drops[DROP_WELL_SAMPLED] + drops[DROP_USER]);
    double paused_ns = advance(&governor->seen.paused_ns, statistics->paused_ns);
    double timely = MAX(interrupted - late, 0);
    /* A burst has further ticks in the time that its ticks add to it. */
    double further = host && host->spacing_ns ? paused_ns / (double)host->spacing_ns : 0;
    double ticks = MAX(timely - further, 0), due_ticks = ticks * timer_ns / period_ns;
    struct spending spent = {
        .capacity_ns = ticks * timer_ns,
        .ticks = timely * timer_ns / period_ns,
        .due_ticks = due_ticks,
        .traces = timely > 0 ? due_ticks * MAX(1 - passed / timely, 0) : 0,
        .program_ns = advance(&governor->seen.tick_ns, statistics->tick_ns),
        .extra_ns = (advance(&governor->seen.locked_ticks, statistics->locked_ticks) + interrupted -
                     ticks) *
                    (double)governor->interrupt_ns,
        .collector_ns = advance(&governor->seen.collector_ns, statistics->collector_ns),
    };
    if (host) {
        spent.capacity_ns = advance(&governor->seen.wall_ns, host->wall_ns) * (double)host->cpus;
        /* The user time dips while a killed process is not yet gone. It is not read at the same
         * moment as the collector's, so the difference is right only in the sum. */
        spent.background_ns =
            advance(&governor->seen.user_ns, MAX(governor->seen.user_ns, host->user_ns)) -
            spent.collector_ns;
    } else if (statistics->watched_ns) {
        spent.capacity_ns = advance(&governor->seen.watched_ns, statistics->watched_ns);
    }
    spent.possible_ticks = spent.capacity_ns / period_ns;
    double interrupts =
        host && host->interrupts_idle_cpus ? MAX(ticks, spent.possible_ticks) : ticks;
    spent.cost_ns = cost_of(governor, &spent, interrupts, period_ns, host);
    return spent;
}

static void remember(struct spending *recent, const struct spending *spent, double averaged_ns)
{
    double kept = averaged_ns / (averaged_ns + spent->capacity_ns);
    *recent = (struct spending){
        .capacity_ns = kept * recent->capacity_ns + spent->capacity_ns,
        .ticks = kept * recent->ticks + spent->ticks,
        .due_ticks = kept * recent->due_ticks + spent->due_ticks,
        .traces = kept * recent->traces + spent->traces,
        .possible_ticks = kept * recent->possible_ticks + spent->possible_ticks,
        .program_ns = kept * recent->program_ns + spent->program_ns,
        .extra_ns = kept * recent->extra_ns + spent->extra_ns,
        .collector_ns = kept * recent->collector_ns + spent->collector_ns,
        .background_ns = kept * recent->background_ns + spent->background_ns,
        .cost_ns = kept * recent->cost_ns + spent->cost_ns,
    };
}

/* The shortest period at which due ticks that each spend so much take no more than `share`.
 * `timer_ns` is 0 if the timers follow the period. */
static uint64_t period_for(const struct governor *governor, const struct spending *tick,
                           double share, uint64_t timer_ns, const struct host_usage *host)
{
    uint64_t least_ns = host ? BURST_LEAST_SPACINGS * host->spacing_ns : 0;
    unsigned rung = 0;
    for (; rung_ns(rung) < LONGEST_PERIOD_NS; rung++) {
        double period_ns = (double)MAX(rung_ns(rung), timer_ns);
        double interrupts = timer_ns ? period_ns / (double)timer_ns : 1;
        if (rung_ns(rung) >= least_ns &&
            cost_of(governor, tick, interrupts, period_ns, host) <= share * period_ns)
            break;
    }
    return MAX(rung_ns(rung), timer_ns);
}

/* When a new release takes over from a well-sampled one, most ticks become traces at once, and the
 * budget cannot wait for an average to show that. */
static void expect_traces(struct governor *governor, const struct spending *spent,
                          double averaged_ns)
{
    if (spent->due_ticks <= 0)
        return;
    double change = spent->traces / spent->due_ticks - governor->traced_share;
    double weight =
        change > SUDDEN_RISE ? 1 : spent->capacity_ns / (averaged_ns / 3 + spent->capacity_ns);
    governor->traced_share = MAX(governor->traced_share + weight * change, LEAST_TRACED_SHARE);
}

uint64_t governor_update(struct governor *governor, const struct statistics *statistics,
                         const struct host_usage *host)
{
    double averaged_ns = MAX(AVERAGED_PERIODS * (double)governor->period_ns,
                             host ? HOST_AVERAGED_NS * (double)host->cpus : 0);
    struct spending spent = measure(governor, statistics, host), *recent = &governor->recent;
    governor->cost_ns += (uint64_t)spent.cost_ns;
    remember(recent, &spent, averaged_ns);
    expect_traces(governor, &spent, averaged_ns);
    if (recent->traces < TRACES_TO_JUDGE || recent->capacity_ns <= 0)
        return governor->period_ns;

    /* The first moments, when all code is new, are spread over as long a time as later bursts. */
    double spread = MIN(recent->capacity_ns / (averaged_ns / 2), 1.0);
    double per_tick = governor->traced_share / recent->traces;
    const struct spending tick = {
        .program_ns = per_tick * recent->program_ns,
        .extra_ns = per_tick * recent->extra_ns,
        .collector_ns =
            spread * per_tick * recent->collector_ns * recent->due_ticks / recent->possible_ticks,
    };
    double background = spread * MAX(recent->background_ns, 0) / recent->capacity_ns;
    double share = MAX(AIM * governor->budget - background, LEAST_FOR_TRACES * governor->budget);
    if (governor->counts_branches)
        share /= MAX(recent->due_ticks / recent->possible_ticks, 1.0);
    uint64_t timer_ns = host ? 0 : statistics->timer_ns;
    uint64_t wanted_ns = period_for(governor, &tick, share, timer_ns, host);
    if (governor->period_ns < wanted_ns || (double)governor->period_ns > SLACK * (double)wanted_ns)
        governor->period_ns = wanted_ns;
    return governor->period_ns;
}

double governor_share(const struct governor *governor)
{
    const struct spending *recent = &governor->recent;
    return recent->capacity_ns > 0 ? recent->cost_ns / recent->capacity_ns : 0;
}

uint64_t governor_tick_period_ns(const struct governor *governor)
{
    const struct spending *recent = &governor->recent;
    return recent->due_ticks >= 1
               ? (uint64_t)((double)governor->period_ns * recent->due_ticks / recent->ticks)
               : governor->period_ns;
}
