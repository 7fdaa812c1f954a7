#include "collect/weights.h"

#include "base/number.h"

enum { FULL_WEIGHT = 1024, LEAST_WEIGHT = 32 };

/* A timer finds slow code more often than it runs, so a trace counts in inverse proportion to the
 * time that its instructions will take. Waiting for memory is the part of that which a tick sees.
 */
static uint64_t weight_by_time(const struct trace *trace)
{
    enum { LEAST_INSTRUCTIONS = 200, INSTRUCTIONS_PER_NS = 2 };
    uint64_t instructions = MAX(trace->instructions, LEAST_INSTRUCTIONS);
    uint64_t weight = FULL_WEIGHT * instructions /
                      (instructions + (uint64_t)INSTRUCTIONS_PER_NS * trace->waited_ns);
    if (trace->shortfall_ns)
        weight -= weight * trace->shortfall_ns / trace->period_ns;
    return MAX(LEAST_WEIGHT, weight);
}

static bool met_unknown(const struct trace *trace)
{
    return trace->end == END_CONDITION || trace->end == END_TARGET || trace->end == END_ADDRESS;
}

/* Where unknown values cut traces short, as in floating-point code, a tick sees less of what ran.
 * That is made up for by the length of the earlier traces from the same region of code. Going by a
 * trace's own length would favour the paths that lead to such a value. */
static double factor_for_reach(struct weights *weights, const struct trace *trace)
{
    enum { REGION_BYTES = 1024, SPREAD = 1237 };
    const double full = FULL_INSTRUCTIONS, least = 32, share_of_newest = 0.125;
    uint64_t region = trace->start / REGION_BYTES;
    struct region_reach *reach =
        &weights
             ->reach[(region + (uint64_t)location_file(trace->start) * SPREAD) % WEIGHTS_REGIONS];
    double length = met_unknown(trace) ? MIN(trace->instructions, full) : full;
    if (reach->region != region || !region) {
        *reach = (struct region_reach){region, length};
        return 1;
    }
    double factor = full / MAX(reach->instructions, least);
    reach->instructions += (length - reach->instructions) * share_of_newest;
    return factor;
}

uint64_t weigh_trace(struct weights *weights, const struct trace *trace)
{
    return (uint64_t)((double)weight_by_time(trace) * factor_for_reach(weights, trace));
}
