#include "report/fit.h"

#include "base/number.h"
#include "base/search.h"

enum {
    FLOW_SENSITIVE_BASE = 0xff,
    /* A call on a line with this count would not have gone unsampled. */
    SURE_COUNT = 20,
    /* With fewer lines, a function can vanish when it is inlined. */
    SIZEABLE_LINES = 4,
};

struct judge {
    const struct digest *digest;
    const struct outline *outline;
    bool profile_has_calls;
    struct fit *fit;
    struct pairing pairing;
};

struct call_span {
    const struct digest_call *items;
    size_t count;
};

static struct call_span calls_on_line(const struct digest_function *function, uint32_t offset)
{
    const struct digest_call *all = function->calls.items;
    size_t first = first_from(all, function->calls.count, location.offset, offset);
    size_t end = count_up_to(all, function->calls.count, location.offset, offset);
    return (struct call_span){end > first ? all + first : NULL, end - first};
}

static bool is_among(const struct spot *spot, struct call_span calls)
{
    vector_for_each (call, &calls)
        if (call->callee == spot->callee)
            return true;
    return false;
}

static bool can_make(const struct spot *spot, struct call_span calls)
{
    return spot->kind >= SPOT_INDIRECT_CALL || is_among(spot, calls);
}

static bool line_can_make(const struct pairing *pairing, uint32_t offset, struct call_span site)
{
    struct spot_span spots = pairing_spots(pairing, offset);
    vector_for_each (spot, &spots)
        if (can_make(spot, site))
            return true;
    return false;
}

/* The spot that makes the site's calls from a line on which the profile lacks them, or NULL. */
static const struct spot *new_place(const struct pairing *pairing, struct call_span site,
                                    bool *is_still_called)
{
    vector_for_each (spot, &pairing->built->spots) {
        if (!is_among(spot, site))
            continue;
        *is_still_called = true;
        if (spot->kind == SPOT_DIRECT_CALL && spot->location.offset != NO_OFFSET &&
            !is_among(spot, calls_on_line(pairing->profiled, spot->location.offset)))
            return spot;
    }
    return NULL;
}

static bool has_line(const struct digest_function *function, uint32_t offset)
{
    size_t first =
        first_from(function->lines.items, function->lines.count, location.offset, offset);
    return first < function->lines.count && function->lines.items[first].location.offset == offset;
}

/* Whether optimization alone cannot have made the call disappear. */
static bool must_show(const struct judge *judge, const struct digest_call *call)
{
    const struct digest_function *callee = &judge->digest->functions.items[call->callee];
    if (callee->own && !judge->outline->functions.items[call->callee].name)
        return call->is_flat || callee->lines.count >= SIZEABLE_LINES;
    return call->is_flat && judge->pairing.built->stands_alone &&
           callee->lines.count >= SIZEABLE_LINES;
}

static void judge_site(struct judge *judge, struct call_span site, struct function_misfit *verdict)
{
    const struct pairing *pairing = &judge->pairing;
    const struct digest_call *hottest = site.items;
    uint64_t calls = 0;
    vector_for_each (call, &site) {
        calls = saturating_add(calls, call->count);
        hottest = call->count > hottest->count ? call : hottest;
    }
    uint32_t offset = hottest->location.offset;
    if (!calls || !pairing_is_in_body(pairing, offset))
        return;
    judge->fit->sites++;
    if (line_can_make(pairing, offset, site))
        return;
    bool is_still_called = false;
    const struct spot *place = new_place(pairing, site, &is_still_called);
    /* A rare call may have gone unsampled, but not a line that the profile lacks. */
    bool has_moved =
        place && hottest->is_flat && !has_line(pairing->profiled, place->location.offset);
    if (verdict->cause)
        has_moved =
            is_still_called || line_can_make(pairing, offset + (uint32_t)verdict->shift.by, site);
    if (!has_moved &&
        (is_still_called || line_can_make(pairing, NO_OFFSET, site) || !must_show(judge, hottest)))
        return;
    vector_push(&judge->fit->site_misfits,
                {pairing->profiled, hottest->location, has_moved ? CALL_MOVED : CALL_GONE,
                 judge->digest->functions.items[hottest->callee].name, calls});
    if (has_moved && !verdict->cause && !pairing->has_probes)
        verdict->cause = CAUSE_CALLS;
}

/* The profile's counts of the spot's line and of its block. False if it lacks the block. */
static bool counts_at(const struct pairing *pairing, struct location location, uint64_t *of_line,
                      uint64_t *of_block)
{
    const struct digest_line *all = pairing->profiled->lines.items;
    size_t count = pairing->profiled->lines.count;
    bool has_block = false;
    for (size_t i = first_from(all, count, location.offset, location.offset);
         i < count && all[i].location.offset == location.offset; i++) {
        *of_line = MAX(*of_line, all[i].count);
        if (same_discriminator(pairing, all[i].location, location)) {
            *of_block = MAX(*of_block, all[i].count);
            has_block = true;
        }
    }
    return has_block;
}

/* A profile has no target for an indirect call into another file, but it has the call's block. */
static void find_added_calls(struct judge *judge, struct function_misfit *verdict)
{
    const struct pairing *pairing = &judge->pairing;
    vector_for_each (spot, &pairing->built->spots) {
        if (spot->kind != SPOT_DIRECT_CALL && spot->kind != SPOT_INDIRECT_CALL)
            continue;
        struct call_span calls = calls_on_line(pairing->profiled, spot->location.offset);
        uint64_t of_line = 0, of_block = 0;
        bool has_block = counts_at(pairing, spot->location, &of_line, &of_block);
        if ((has_block ? of_block : of_line) < SURE_COUNT || is_among(spot, calls) ||
            (has_block ? spot->kind == SPOT_INDIRECT_CALL : !both_stand_alone(pairing)))
            continue;
        vector_push(&judge->fit->site_misfits,
                    {pairing->profiled, spot->location, CALL_ADDED, spot->callee_name, of_line});
        /* Calls are numbered along their line, so the counts of the others may now go astray. */
        if (calls.count && !has_block && !verdict->cause)
            verdict->cause = CAUSE_CALLS;
    }
}

static bool has_lost_most_lines(const struct pairing *pairing)
{
    size_t lines = 0, lost = 0;
    vector_for_each (line, &pairing->profiled->lines) {
        if (!line->count || !pairing_is_in_body(pairing, line->location.offset))
            continue;
        lines++;
        lost += !pairing_spots(pairing, line->location.offset).count;
    }
    return both_stand_alone(pairing) && lost >= SIZEABLE_LINES && lost * 2 > lines;
}

static struct function_misfit judge_function(struct judge *judge)
{
    const struct pairing *pairing = &judge->pairing;
    const struct digest_function *function = pairing->profiled;
    struct function_misfit verdict = {function};
    if (!pairing->built->name) {
        verdict.fit = FIT_MISSING;
        return verdict;
    }
    if (pairing->has_probes && function->checksum && !pairing->built->has_profiled_checksum)
        verdict.cause = CAUSE_CHECKSUM;
    if (pairing->built->spots.count) {
        if (!pairing->has_probes && (verdict.shift = shift_find(pairing)).by)
            verdict.cause = CAUSE_SHIFTED;
        else if (!pairing->has_probes && has_lost_most_lines(pairing))
            verdict.cause = CAUSE_LINES_GONE;
        for (size_t i = 0, count; i < function->calls.count; i += count) {
            count = calls_at_site(function, &function->calls.items[i]);
            judge_site(judge, (struct call_span){&function->calls.items[i], count}, &verdict);
        }
        if (!verdict.cause && !pairing->has_probes && judge->profile_has_calls)
            find_added_calls(judge, &verdict);
    }
    verdict.fit = verdict.cause ? FIT_CHANGED : FIT_MATCHED;
    return verdict;
}

static uint32_t discriminator_mask(const struct subject *subject,
                                   const struct outline_function *built)
{
    if (!built->has_discriminators)
        return 0;
    return subject->profile.is_flow_sensitive ||
                   subject->symbolizer->symbols.has_flow_sensitive_mark
               ? FLOW_SENSITIVE_BASE
               : UINT32_MAX;
}

static int compare_sites(const void *left, const void *right)
{
    const struct site_misfit *a = left, *b = right;
    int order = ORDER(b->calls, a->calls);
    if (!order)
        order = strcmp(a->function->name, b->function->name);
    return order ? order : compare_locations(a->location, b->location);
}

struct fit fit_of(const struct subject *subject, const struct digest *digest,
                  const struct outline *outline)
{
    struct fit fit = {0};
    struct judge judge = {digest, outline, profile_has_calls(&subject->profile), &fit};
    vector_for_each (next, &digest->hottest) {
        const struct digest_function *function = *next;
        if (!function->total)
            continue;
        const struct outline_function *built =
            &outline->functions.items[digest_number(digest, function)];
        judge.pairing = (struct pairing){function, built, discriminator_mask(subject, built),
                                         subject->profile.has_probes};
        struct function_misfit verdict = judge_function(&judge);
        fit.samples[verdict.fit] = saturating_add(fit.samples[verdict.fit], function->own);
        fit.functions[verdict.fit]++;
        if (verdict.fit != FIT_MATCHED)
            vector_push(&fit.misfits, verdict);
    }
    vector_sort(&fit.site_misfits, compare_sites);
    return fit;
}

void fit_free(struct fit *fit)
{
    vector_free(&fit->misfits);
    vector_free(&fit->site_misfits);
}
