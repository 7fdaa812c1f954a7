#include "report/check/staleness.h"

#include "base/number.h"
#include "report/name_matching.h"

enum { FLOW_SENSITIVE_BASE = 0xff, LEAST_LOST_LINES = 4 };

static bool calls_a_stranger(const struct built_function *caller, uint32_t offset)
{
    struct spot_span spots = pairing_spots(&(struct pairing){.built = caller}, offset);
    vector_for_each (spot, &spots)
        if (spot->callee_name && spot->callee == NO_NAME)
            return true;
    return false;
}

/* By function. A small inlinee leaves no trace in some builds, so it is missing only if its callers
 * are, or if another is called in its place. The caller frees the result. */
static bool *find_missing(const struct digest *digest, const struct build_index *build_index,
                          bool is_exact)
{
    bool *is_missing = memory_new(digest->functions.count + 1, sizeof *is_missing);
    SCOPED(vector_free) VECTOR(uint32_t) present = {0};
    for (uint32_t number = 0; number < digest->functions.count; number++) {
        const struct built_function *built = &build_index->functions.items[number];
        bool is_built = built->name && !built->is_dropped;
        is_missing[number] = !is_built && digest->functions.items[number].total;
        if (is_built && !is_exact)
            vector_push(&present, number);
    }
    while (present.count) {
        uint32_t caller = present.items[--present.count];
        vector_for_each (call, &digest->functions.items[caller].calls) {
            const struct digest_function *callee = &digest->functions.items[call->callee];
            if (!is_missing[call->callee] || call->is_flat || callee->is_sizeable ||
                calls_a_stranger(&build_index->functions.items[caller], call->location.offset))
                continue;
            is_missing[call->callee] = false;
            vector_push(&present, call->callee);
        }
    }
    return is_missing;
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
    return both_stand_alone(pairing) && lost >= LEAST_LOST_LINES && lost * 2 > lines;
}

static void find_change(struct site_judge *judge, const struct pairing *pairing,
                        struct stale_function *verdict)
{
    if (pairing->has_probes && pairing->profiled->checksum &&
        pairing->built->checksum != pairing->profiled->checksum)
        verdict->cause = CAUSE_CHECKSUM;
    if (!pairing->built->spots.count)
        return;
    if (!pairing->has_probes && (verdict->shift = shift_find(pairing)).by)
        verdict->cause = CAUSE_SHIFTED;
    else if (!pairing->has_probes && has_lost_most_lines(pairing))
        verdict->cause = CAUSE_LINES_GONE;
    if (sites_judge(judge, pairing, verdict->cause, verdict->shift) && !verdict->cause)
        verdict->cause = CAUSE_CALLS;
}

static uint32_t discriminator_mask(const struct report_input *input,
                                   const struct built_function *built)
{
    if (!built->has_discriminators)
        return 0;
    return input->profile.is_flow_sensitive || built->is_flow_sensitive ? FLOW_SENSITIVE_BASE
                                                                        : UINT32_MAX;
}

static int compare_sites(const void *left, const void *right)
{
    const struct stale_site *a = left, *b = right;
    int order = ORDER(b->calls, a->calls);
    if (!order)
        order = strcmp(a->function->name, b->function->name);
    return order ? order : compare_locations(a->location, b->location);
}

struct staleness staleness_of(const struct report_input *input, const struct digest *digest,
                              const struct build_index *build_index)
{
    const struct profile *profile = &input->profile;
    auto_free bool *is_missing = find_missing(digest, build_index, profile->has_probes);
    struct site_judge judge = {digest, is_missing, profile->targets.count};
    struct staleness staleness = {0};
    vector_for_each (next, &digest->hottest) {
        const struct digest_function *function = *next;
        if (!function->total)
            continue;
        uint32_t number = digest_number(digest, function);
        const struct built_function *built = &build_index->functions.items[number];
        struct pairing pairing = {digest, function, built, discriminator_mask(input, built),
                                  profile->has_probes};
        struct stale_function verdict = {function, FUNCTION_MISSING};
        if (!is_missing[number]) {
            find_change(&judge, &pairing, &verdict);
            verdict.state = verdict.cause ? FUNCTION_CHANGED : FUNCTION_MATCHED;
        }
        staleness.samples[verdict.state] =
            saturating_add(staleness.samples[verdict.state], function->own);
        staleness.functions[verdict.state]++;
        if (verdict.state != FUNCTION_MATCHED)
            vector_push(&staleness.stale_functions, verdict);
    }
    staleness.sites = judge.sites;
    staleness.stale_sites = judge.stale_sites;
    vector_sort(&staleness.stale_sites, compare_sites);
    return staleness;
}

void staleness_free(struct staleness *staleness)
{
    vector_free(&staleness->stale_functions);
    vector_free(&staleness->stale_sites);
}
