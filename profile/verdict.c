#include "profile/verdict.h"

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

/* The sufficiency is the offset of a line without counts, which no weight of a merge can change.
 * The discriminator keeps the lines of different recordings apart. */
void profile_add_verdict(struct profile *profile, struct steadiness steadiness, bool is_from_timer)
{
    uint32_t node = profile_add_mark(profile, is_from_timer ? MARK_TIMER_SAMPLES : MARK_TRACES);
    uint32_t tag = (uint16_t)saturating_scale(1, steadiness.samples);
    profile_add_line(profile, node, (struct location){sufficiency_of(steadiness), tag}, 0);
}

static uint64_t marked_sufficiency(const struct profile *profile, enum profile_mark mark)
{
    uint32_t name = 0;
    if (!profile_find_mark(profile, mark, &name))
        return 0;
    uint64_t sum = 0;
    table_for_each (const struct profile_line, line, &profile->lines)
        if (profile_node_at(profile, line->key.node)->key.name == name)
            sum += line->key.location.offset;
    return sum;
}

/* Lines stand in for branches, and nothing tells how many traces there were. */
static struct verdict estimate_from_lines(const struct profile *profile)
{
    struct steadiness steadiness = {0};
    table_for_each (const struct profile_line, line, &profile->lines)
        steadiness_add(&steadiness, (struct steadiness){(double)line->count, (double)line->count,
                                                        unsteady_part(line->count)});
    return (struct verdict){verdict_of(steadiness).time_factor, !profile_has_calls(profile), true};
}

struct verdict verdict_of_profile(const struct profile *profile)
{
    uint64_t traced = marked_sufficiency(profile, MARK_TRACES);
    uint64_t timed = marked_sufficiency(profile, MARK_TIMER_SAMPLES);
    return traced || timed ? (struct verdict){time_factor_of(traced + timed), !traced}
                           : estimate_from_lines(profile);
}

char *verdict_text(struct verdict verdict)
{
    return verdict_is_enough(verdict)
               ? string_copy("enough")
               : string_format("too few; sample about %u times as long", verdict.time_factor);
}
