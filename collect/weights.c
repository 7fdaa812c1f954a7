#include "collect/weights.h"

#include "base/number.h"
#include "bpf/records.h"
#include "machine/uop.h"

enum { FULL_WEIGHT = 16384 };

static uint64_t mixed(uint64_t value)
{
    return value * UINT64_C(0x9e3779b97f4a7c15);
}

/* Plays a branch predictor, which expects the branch that last followed the same 16 targets. A
 * history that it has not met counts as predicted, so that code is not held to be slow for being
 * rare. */
static uint32_t count_mispredictions(struct weights *weights, const struct trace *trace)
{
    enum { BITS_PER_TARGET = 4 };
    uint64_t history = mixed(trace->start) >> 32;
    uint32_t count = 0;
    for (uint32_t i = 0; i < trace->branch_count; i++) {
        const struct branch *branch = &trace->branches[i];
        uint64_t key = mixed(history), target = mixed(branch->to) >> 32;
        /* The CPU has a stack for returns. */
        uint64_t outcome = mixed(branch->from) >> 32 ^ (branch->kind == BRANCH_RETURN ? 0 : target);
        struct prediction seen = {(uint16_t)(key >> 24), (uint16_t)(outcome >> 16)};
        struct prediction *expected = &weights->predictions[key >> (64 - PREDICTOR_BITS)];
        count += expected->tag == seen.tag && expected->outcome != seen.outcome;
        *expected = seen;
        history = history << BITS_PER_TARGET ^ target;
    }
    return count;
}

/* A timer finds slow code more often than it runs, so a trace counts in inverse proportion to the
 * time that its instructions will take. The costs are in the time of an ordinary instruction. */
static double factor_for_speed(struct weights *weights, const struct trace *trace)
{
    const double per_waited_ns = 2, per_branch = 3, per_misprediction = 100;
    const double least_instructions = 200, least_factor = 1.0 / 32;
    double instructions = MAX(trace->instructions, least_instructions);
    double delay = per_waited_ns * trace->waited_ns + per_branch * trace->branch_count +
                   per_misprediction * count_mispredictions(weights, trace);
    return MAX(instructions / (instructions + delay), least_factor);
}

static uint32_t full_length(const struct trace *trace)
{
    return trace->kind & RECORD_IN_KERNEL ? FULL_KERNEL_INSTRUCTIONS : FULL_INSTRUCTIONS;
}

/* How far a trace goes beyond its full length depends only on how quick its tick was. */
static double factor_for_length(const struct trace *trace)
{
    return (double)full_length(trace) / MAX(trace->instructions, full_length(trace));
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
    const double full = full_length(trace), least = 32, share_of_newest = 0.125;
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

/* A trace runs out of a system call, but none runs into one, so its first instructions would be
 * counted too low. The traces that start with one therefore weigh as much as those that end one. */
static double factor_for_entry(struct weights *weights, const struct trace *trace)
{
    const double kept_share = 0.999, doubt = 4, most = 8;
    if (trace->starts_system_call || trace->ends_system_call) {
        weights->system_calls_started =
            weights->system_calls_started * kept_share + trace->starts_system_call;
        weights->system_calls_ended =
            weights->system_calls_ended * kept_share + trace->ends_system_call;
    }
    double factor = (weights->system_calls_ended + doubt) / (weights->system_calls_started + doubt);
    return trace->starts_system_call ? MIN(MAX(factor, 1 / most), most) : 1;
}

uint64_t weigh_trace(struct weights *weights, const struct trace *trace)
{
    double weight = FULL_WEIGHT;
    if (trace->shortfall_ns)
        weight -= weight * trace->shortfall_ns / (double)trace->period_ns;
    /* Hardware's records and timer samples have none. */
    if (trace->instructions)
        weight *= factor_for_speed(weights, trace) * factor_for_length(trace);
    if (trace->kind == (RECORD_TRACE | RECORD_IN_KERNEL))
        weight *= factor_for_entry(weights, trace);
    weight *= factor_for_reach(weights, trace);
    return MAX((uint64_t)weight, 1);
}
