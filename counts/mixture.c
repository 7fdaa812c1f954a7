#include "counts/mixture.h"

#include "counts/flatten.h"
#include "counts/scale.h"

/* From this many on, traces weigh as much as any recording of unknown rate. */
#define TRUSTED_TRACES 100.0

/* A hardware recorder's trace; unsymbolized text does not say how many it holds. */
#define RANGES_PER_TRACE 32.0

struct amount {
    double bytes, traces, cpu_ns;
    bool has_unknown_rate;
};

static bool is_timer_part(const struct counts_part *part)
{
    return part->source != SOURCE_RUNAHEAD && /* whose traces may end at once */
           are_timer_samples(ranges_of(part), part->branches.count);
}

bool counts_have_traces(const struct counts *counts)
{
    vector_for_each (part, &counts->parts)
        if (part->ranges.count + part->branches.count && !is_timer_part(part))
            return true;
    return false;
}

bool counts_have_branches(const struct counts *counts)
{
    vector_for_each (part, &counts->parts)
        if (part->branches.count)
            return true;
    return false;
}

double part_samples(const struct counts_part *part)
{
    double samples = 0;
    table_for_each (const struct pair_count, range, &part->ranges)
        samples += (double)range->count;
    return samples;
}

double part_traces(const struct counts_part *part)
{
    return part->traces ? (double)part->traces
                        : part_samples(part) / (is_timer_part(part) ? 1 : RANGES_PER_TRACE);
}

static void add_amount(struct amount *sum, const struct counts_part *part)
{
    if (part_samples(part) == 0)
        return;
    sum->bytes += (double)executed_bytes(ranges_of(part));
    sum->traces += part_traces(part);
    sum->cpu_ns += (double)part->cpu_ns;
    sum->has_unknown_rate |= !part->cpu_ns;
}

static double trust_in(const struct amount *amount)
{
    return MIN(1, amount->traces / TRUSTED_TRACES);
}

static double timer_share(const struct amount *timer, const struct amount *traced)
{
    if (!timer->has_unknown_rate && !traced->has_unknown_rate)
        return timer->cpu_ns / (timer->cpu_ns + traced->cpu_ns);
    return MIN(timer->traces / (timer->traces + traced->traces), 1 - trust_in(traced) / 2);
}

double counts_split_timer_samples(struct counts *counts, struct counts *timer)
{
    if (counts->parts.count < 2)
        return 0;
    struct amount timed = {0}, traced = {0};
    vector_for_each (part, &counts->parts)
        add_amount(is_timer_part(part) ? &timed : &traced, part);
    if (timed.bytes == 0 || traced.bytes == 0)
        return 0;
    size_t kept = 0;
    vector_for_each (part, &counts->parts) {
        if (is_timer_part(part))
            vector_push(&timer->parts, *part);
        else
            counts->parts.items[kept++] = *part;
    }
    counts->parts.count = kept;
    return timer_share(&timed, &traced);
}

void counts_limit_unknown_rate(struct counts *counts, double ratio)
{
    if (counts->parts.count < 2)
        return;
    struct amount known = {0}, unknown = {0};
    vector_for_each (part, &counts->parts)
        add_amount(part->cpu_ns ? &known : &unknown, part);
    double wanted = unknown.bytes * ratio * trust_in(&known);
    vector_for_each (part, &counts->parts)
        if (part->cpu_ns && known.bytes > 0 && known.bytes < wanted)
            counts_scale_part(part, wanted / known.bytes);
}
