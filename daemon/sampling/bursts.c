#include "daemon/sampling/bursts.h"

#include "base/number.h"
#include "collect/events.h"
#include "collect/governor.h"

/* Above this, bursts would follow each other too closely to be timed on a busy machine. */
#define LARGEST_BUDGET 0.02

/* Above this, they would be too rare to meet every phase of a program. */
#define LONGEST_PERIOD_NS (200 * MILLISECOND)

/* A thread keeps at least half of its time during a burst. */
#define LONGEST_TICK_NS (85 * MICROSECOND)
enum { SPACING_FACTOR = 2 };

/* Bursts that are this far overdue are not made up for. */
#define MOST_DELAY_NS SECOND

/* A wake-up this late has waited for the scheduler. Bursts stop above the first share of such
 * wake-ups, and go on again below the second. */
#define LATE_NS MILLISECOND
#define CROWDED_SHARE 0.05
#define CALM_SHARE 0.02

/* What a wake-up's weight is multiplied by with each plan. */
#define FADING 0.9

/* Between the wake-ups that only tell whether the host is still crowded. */
#define PROBE_NS (200 * MILLISECOND)

uint64_t bursts_spacing_ns(const struct bursts *bursts, double budget, uint64_t period_ns)
{
    const struct sampler *sampler = bursts->sampler;
    if (sampler_channels(sampler)->source != SOURCE_RUNAHEAD || budget > LARGEST_BUDGET ||
        period_ns > LONGEST_PERIOD_NS || bursts->is_crowded)
        return 0;
    uint64_t spacing_ns = SPACING_FACTOR * (LONGEST_TICK_NS + sampler_interrupt_ns(sampler));
    spacing_ns = MAX(spacing_ns, shortest_period_ns());
    return period_ns >= BURST_LEAST_SPACINGS * spacing_ns ? spacing_ns : 0;
}

/* From one burst's start to the next: at random, between a half and one and a half of the mean. */
static uint64_t cycle_ns(const struct bursts *bursts)
{
    return BURST_PERIODS * bursts->period_ns * (512 + arc4random_uniform(1025)) / 1024;
}

/* A burst is likely to last as long as the one before, which saves waking up to look. */
static void begin(const struct bursts *bursts, struct burst *burst, uint64_t now_ns)
{
    uint64_t least_ns = BURST_PERIODS * bursts->spacing_ns;
    sampler_begin_burst(bursts->sampler, burst->cpu, now_ns + least_ns);
    burst->is_on = true;
    burst->began_ns = now_ns;
    burst->due_ns = now_ns + MAX(least_ns, burst->length_ns) + bursts->spacing_ns;
}

static void end_if_over(const struct bursts *bursts, struct burst *burst, uint64_t now_ns)
{
    uint64_t end_ns = sampler_burst_end_ns(bursts->sampler, burst->cpu);
    if (now_ns < end_ns) {
        burst->due_ns = now_ns + SPACING_FACTOR * (end_ns - now_ns) + bursts->spacing_ns;
        return;
    }
    sampler_end_burst(bursts->sampler, burst->cpu);
    burst->is_on = false;
    burst->length_ns = end_ns - burst->began_ns;
    burst->planned_ns = MAX(burst->planned_ns, now_ns - MOST_DELAY_NS) + cycle_ns(bursts);
    burst->due_ns = burst->planned_ns;
}

/* One late wake-up proves nothing, however few there have been. */
static void note_wake(struct bursts *bursts, uint64_t delay_ns)
{
    bursts->wakes++;
    bursts->late_wakes += delay_ns > LATE_NS;
    bursts->is_crowded =
        bursts->late_wakes >
        (bursts->is_crowded ? CALM_SHARE * bursts->wakes : CROWDED_SHARE * bursts->wakes + 1);
}

static int set_timer(const struct bursts *bursts, uint64_t now_ns)
{
    uint64_t next_ns = bursts->is_crowded ? now_ns + PROBE_NS : UINT64_MAX;
    vector_for_each (burst, &bursts->by_cpu)
        next_ns = MIN(next_ns, burst->due_ns);
    sd_event_source_set_time(bursts->timer, next_ns / MICROSECOND + 1);
    return sd_event_source_set_enabled(bursts->timer,
                                       next_ns < UINT64_MAX ? SD_EVENT_ONESHOT : SD_EVENT_OFF);
}

static int on_timer(sd_event_source *source, uint64_t time, void *context)
{
    (void)source;
    struct bursts *bursts = context;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    bool ends_any = false; /* which does no harm when it is late */
    vector_for_each (burst, &bursts->by_cpu) {
        if (burst->due_ns > now_ns)
            continue;
        ends_any |= burst->is_on;
        (burst->is_on ? end_if_over : begin)(bursts, burst, clock_ns(CLOCK_MONOTONIC));
    }
    if (!ends_any)
        note_wake(bursts, now_ns - time * MICROSECOND);
    return set_timer(bursts, now_ns);
}

struct error *bursts_start(struct bursts *bursts, sd_event *loop, struct sampler *sampler)
{
    bursts->sampler = sampler;
    TRY(loop_timer(loop, &bursts->timer, 0, on_timer, bursts));
    return loop_check(sd_event_source_set_time_accuracy(bursts->timer, 1));
}

/* The next burst will count for the new period, so the wait for it must match that. */
static void scale_wait(struct burst *burst, uint64_t now_ns, double factor)
{
    if (!burst->is_on && burst->planned_ns > now_ns)
        burst->due_ns = burst->planned_ns =
            now_ns + saturating_scale(burst->planned_ns - now_ns, factor);
}

static void follow_cpus(struct bursts *bursts, cpu_set_t wanted, uint64_t now_ns)
{
    for (size_t i = bursts->by_cpu.count; i--;) {
        struct burst *burst = &bursts->by_cpu.items[i];
        if (CPU_ISSET((size_t)burst->cpu, &wanted))
            CPU_CLR((size_t)burst->cpu, &wanted);
        else
            *burst = bursts->by_cpu.items[--bursts->by_cpu.count];
    }
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET((size_t)cpu, &wanted))
            continue;
        uint64_t first_ns = now_ns + cycle_ns(bursts) - BURST_PERIODS * bursts->period_ns / 2;
        vector_push(&bursts->by_cpu, {cpu, .planned_ns = first_ns, .due_ns = first_ns});
    }
}

void bursts_plan(struct bursts *bursts, uint64_t spacing_ns, uint64_t period_ns)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    vector_for_each (burst, &bursts->by_cpu)
        scale_wait(burst, now_ns, (double)period_ns / (double)bursts->period_ns);
    bursts->spacing_ns = spacing_ns;
    bursts->period_ns = period_ns;
    follow_cpus(bursts, spacing_ns ? sampler_watched_cpus(bursts->sampler) : (cpu_set_t){0},
                now_ns);
    bursts->wakes *= FADING;
    bursts->late_wakes *= FADING;
    set_timer(bursts, now_ns);
}

void bursts_free(struct bursts *bursts)
{
    source_free(&bursts->timer);
    vector_free(&bursts->by_cpu);
}
