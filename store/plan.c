#include "store/plan.h"

/* Segments that end in the same span of the wall clock become one, when the last is this old. */
static const struct level {
    uint64_t span_ns, min_age_ns;
} levels[] = {{DAY, DAY}, {HOUR, 0}};

/* `a` comes first. */
static bool same_span(const struct segment *a, const struct segment *b, uint64_t span_ns)
{
    return !a->ends_at_mark && moment_same_boot(&a->period.end, &b->period.end) &&
           a->period.end.wall_ns / span_ns == b->period.end.wall_ns / span_ns;
}

/* The last neighbours before `end` that fit. Working from the end takes the small ones first. */
static struct segment_run fitting_run(const segment_list *segments, size_t start, size_t end,
                                      uint64_t max_bytes)
{
    for (; end > start + 1; end--) {
        struct segment_run run = {end, 0};
        for (uint64_t bytes = 0; run.first > start && run.count < COMPACTION_MAX_INPUTS;
             run.first--, run.count++)
            if ((bytes += segments->items[run.first - 1]->size) > max_bytes)
                break;
        if (run.count > 1)
            return run;
    }
    return (struct segment_run){0};
}

/* Spans that a later segment has closed. */
static struct segment_run plan_level(const segment_list *segments, const struct level *level,
                                     const struct moment *now, uint64_t max_bytes)
{
    for (size_t start = 0, end = 1; end < segments->count; end++) {
        const struct segment *last = segments->items[end - 1];
        if (same_span(last, segments->items[end], level->span_ns))
            continue;
        struct segment_run run = fitting_run(segments, start, end, max_bytes);
        if (run.count && moment_age(&last->period.end, now) >= level->min_age_ns)
            return run;
        start = end;
    }
    return (struct segment_run){0};
}

/* Within the current hour: a full run of segments that hold about as many flushes each. */
static struct segment_run plan_current_hour(const segment_list *segments, uint64_t max_bytes)
{
    if (segments->count < COMPACTION_MAX_INPUTS)
        return (struct segment_run){0};
    size_t start = segments->count - COMPACTION_MAX_INPUTS;
    const struct segment *last = segments->items[segments->count - 1];
    uint64_t last_flushes = last->last_flush - last->first_flush + 1;
    for (size_t i = start; i < segments->count; i++) {
        const struct segment *segment = segments->items[i];
        if (!same_span(segment, last, HOUR) ||
            segment->last_flush - segment->first_flush >= 2 * last_flushes)
            return (struct segment_run){0};
    }
    return fitting_run(segments, start, segments->count, max_bytes);
}

struct segment_run plan_compaction(const segment_list *segments, const struct moment *now,
                                   uint64_t max_bytes)
{
    for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
        struct segment_run run = plan_level(segments, &levels[i], now, max_bytes);
        if (run.count)
            return run;
    }
    return plan_current_hour(segments, max_bytes);
}

void segment_list_free(segment_list *segments)
{
    vector_for_each (segment, segments)
        segment_release(*segment);
    vector_free(segments);
}
