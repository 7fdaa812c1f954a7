#include "profile/verdict.h"

#include <float.h>

#include "base/memory.h"
#include "base/number.h"
#include "profile/marks.h"

static unsigned time_factor_of(uint64_t sufficiency)
{
    return (unsigned)(1 + (SUFFICIENT - 1) / MAX(sufficiency, 1));
}

struct verdict verdict_of(struct steadiness steadiness)
{
    return (struct verdict){time_factor_of(sufficiency_of(steadiness))};
}

/* Lines stand in for branches, and nothing tells how many traces there were. */
static struct steadiness steadiness_of_lines(const struct profile *profile)
{
    struct steadiness steadiness = {0};
    table_for_each (const struct profile_line, line, &profile->lines)
        steadiness_add(&steadiness, (struct steadiness){(double)line->count, (double)line->count,
                                                        unsteady_part(line->count)});
    return steadiness;
}

/* The leading bits of a positive float, which fit into a discriminator of any format. */
enum { DROPPED_BITS = 15 };

union short_float {
    float value;
    uint32_t bits;
};

/* The mark has a line without counts. Its offset is the sufficiency, and its discriminator the sum
 * of the counts that this speaks for. */
void profile_add_verdict(struct profile *profile, struct steadiness steadiness, bool is_from_timer)
{
    struct steadiness lines = steadiness_of_lines(profile);
    if (!is_from_timer && profile_has_calls(profile) &&
        verdict_of(lines).time_factor == verdict_of(steadiness).time_factor)
        return;
    uint32_t node = profile_add_mark(profile, is_from_timer ? MARK_TIMER_SAMPLES : MARK_TRACES);
    uint32_t counts = (union short_float){(float)lines.samples}.bits >> DROPPED_BITS;
    profile_add_line(profile, node, (struct location){sufficiency_of(steadiness), counts}, 0);
}

struct marked {
    uint64_t sufficiency;
    double counts;
};

static struct marked read_mark(const struct profile *profile, enum profile_mark mark)
{
    struct marked sum = {0};
    uint32_t name = 0;
    if (!profile_find_mark(profile, mark, &name))
        return sum;
    table_for_each (const struct profile_line, line, &profile->lines) {
        if (profile_node_at(profile, line->key.node)->key.name != name)
            continue;
        /* gcc's older formats have no discriminators. */
        uint32_t counts = line->key.location.discriminator;
        sum.sufficiency += line->key.location.offset;
        sum.counts += counts ? (union short_float){.bits = counts << DROPPED_BITS}.value : FLT_MAX;
    }
    return sum;
}

/* In a merge, the marks may speak for only a small part of the counts. */
struct verdict verdict_of_profile(const struct profile *profile)
{
    struct steadiness lines = steadiness_of_lines(profile);
    struct marked traced = read_mark(profile, MARK_TRACES);
    struct marked timed = read_mark(profile, MARK_TIMER_SAMPLES);
    if (traced.counts + timed.counts > lines.samples / 4)
        return (struct verdict){time_factor_of(traced.sufficiency + timed.sufficiency),
                                timed.counts > lines.samples * 0.9 && !traced.sufficiency};
    return (struct verdict){verdict_of(lines).time_factor, !profile_has_calls(profile)};
}

char *verdict_text(struct verdict verdict)
{
    return verdict_is_enough(verdict)
               ? string_copy("enough")
               : string_format("too few; sample about %u times as long", verdict.time_factor);
}
