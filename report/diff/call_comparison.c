#include "report/diff/call_comparison.h"

#include <math.h>

#include "base/number.h"

struct joint_call {
    struct digest_call key; /* only its location and callee */
    uint64_t counts[SIDES];
};

/* Calls whose targets are compared with each other. */
struct group {
    struct joint_call *items;
    size_t count;
};

struct comparer {
    const struct digest_pair *pair;
    struct call_comparison *result;
    uint32_t *caller_of;  /* by name: the last function seen to call it indirectly, plus one */
    double common[SIDES]; /* each group's overlap, times its calls */
    uint32_t number;
    const struct digest_function *function[SIDES];
    VECTOR(struct joint_call) calls;
};

static void join_calls(struct joint_call *sum, const struct joint_call *more)
{
    for (size_t side = 0; side < SIDES; side++)
        sum->counts[side] = saturating_add(sum->counts[side], more->counts[side]);
}

static void add_call(struct comparer *comparer, size_t side, const struct digest_call *call,
                     struct location location)
{
    if (call->count)
        vector_push(&comparer->calls, {{location, call->callee}})->counts[side] = call->count;
}

static void sum_up(struct comparer *comparer, struct group group, double calls[SIDES])
{
    for (size_t side = 0; side < SIDES; side++) {
        vector_for_each (call, &group)
            calls[side] += (double)call->counts[side];
        comparer->result->all[side] += calls[side];
    }
}

static void compare_group(struct comparer *comparer, struct group group, const double calls[SIDES])
{
    double overlap = 0;
    vector_for_each (call, &group) {
        struct target_move move = {
            comparer->function[0]->name,
            comparer->pair->digests[0]->functions.items[call->key.callee].name, call->key.location,
            .calls = {calls[0], calls[1]}};
        for (size_t side = 0; side < SIDES; side++)
            move.shares[side] = (double)call->counts[side] / calls[side];
        overlap += MIN(move.shares[0], move.shares[1]);
        if (move.shares[0] != move.shares[1])
            vector_push(&comparer->result->moves, move);
    }
    for (size_t side = 0; side < SIDES; side++) {
        comparer->result->compared[side] += calls[side];
        comparer->common[side] += overlap * calls[side];
    }
}

/* A site is indirect if the two profiles together give it several targets. */
static void compare_by_site(struct comparer *comparer)
{
    for (size_t side = 0; side < SIDES; side++)
        vector_for_each (call, &comparer->function[side]->calls)
            add_call(comparer, side, call, call->location);
    vector_sort_and_join(&comparer->calls, compare_digest_calls, join_calls);
    struct site_mismatch mismatch = {comparer->function[0]->name};
    struct joint_call *end = comparer->calls.items + comparer->calls.count;
    for (struct group site = {comparer->calls.items}; (site.items += site.count) < end;) {
        for (site.count = 1; site.items + site.count < end; site.count++)
            if (compare_locations(site.items->key.location, site.items[site.count].key.location))
                break;
        if (site.count < 2)
            continue;
        double calls[SIDES] = {0};
        sum_up(comparer, site, calls);
        bool is_in_both = calls[0] > 0 && calls[1] > 0;
        if (is_in_both)
            compare_group(comparer, site, calls);
        for (size_t side = 0; side < SIDES; side++) {
            mismatch.sites[side] += calls[side] > 0;
            mismatch.calls[side] += is_in_both ? 0 : calls[side];
        }
    }
    if (mismatch.calls[0] > 0 || mismatch.calls[1] > 0)
        vector_push(&comparer->result->mismatches, mismatch);
}

static void note_indirect_targets(struct comparer *comparer, size_t side)
{
    const struct digest_function *function = comparer->function[side];
    for (size_t first = 0, count; first < function->calls.count; first += count) {
        const struct digest_call *calls = &function->calls.items[first];
        size_t targets = 0;
        count = calls_at_site(function, calls);
        for (size_t i = 0; i < count; i++)
            targets += calls[i].count > 0;
        for (size_t i = 0; i < count; i++)
            if (targets > 1 || comparer->pair->is_instrumented[side])
                comparer->caller_of[calls[i].callee] = comparer->number + 1;
    }
}

/* Returns the number of their sites. */
static size_t add_indirect_calls(struct comparer *comparer, size_t side)
{
    const struct digest_call *last = NULL;
    size_t sites = 0;
    vector_for_each (call, &comparer->function[side]->calls) {
        if (!call->count || comparer->caller_of[call->callee] != comparer->number + 1)
            continue;
        add_call(comparer, side, call, (struct location){0});
        sites += !last || compare_locations(last->location, call->location);
        last = call;
    }
    return sites;
}

/* A site with one target is indirect if the function is known to call that target indirectly. */
static void compare_by_function(struct comparer *comparer)
{
    struct site_mismatch both = {comparer->function[0]->name};
    for (size_t side = 0; side < SIDES; side++)
        note_indirect_targets(comparer, side);
    for (size_t side = 0; side < SIDES; side++)
        both.sites[side] = add_indirect_calls(comparer, side);
    vector_sort_and_join(&comparer->calls, compare_digest_calls, join_calls);
    struct group all = {comparer->calls.items, comparer->calls.count};
    sum_up(comparer, all, both.calls);
    if (both.sites[0] != both.sites[1])
        vector_push(&comparer->result->mismatches, both);
    else if (all.count)
        compare_group(comparer, all, both.calls);
}

static int compare_moves(const void *left, const void *right)
{
    const struct target_move *a = left, *b = right;
    int order = ORDER(b->importance, a->importance);
    order = order ? order : strcmp(a->function, b->function);
    order = order ? order : compare_locations(a->location, b->location);
    return order ? order : strcmp(a->target, b->target);
}

static int compare_mismatches(const void *left, const void *right)
{
    const struct site_mismatch *a = left, *b = right;
    int order = ORDER(b->share, a->share);
    return order ? order : strcmp(a->function, b->function);
}

/* Both sides weigh the same, however many calls each has. */
static double mean_share(const double parts[SIDES], const double wholes[SIDES])
{
    return (parts[0] / wholes[0] + parts[1] / wholes[1]) / 2;
}

static void rank(struct call_comparison *result)
{
    vector_for_each (move, &result->moves)
        move->importance =
            fabs(move->shares[1] - move->shares[0]) * mean_share(move->calls, result->compared);
    vector_for_each (mismatch, &result->mismatches)
        for (size_t side = 0; side < SIDES; side++)
            if (mismatch->calls[side] > 0)
                mismatch->share = MAX(mismatch->share, mismatch->calls[side] / result->all[side]);
    vector_sort(&result->moves, compare_moves);
    vector_sort(&result->mismatches, compare_mismatches);
}

struct call_comparison call_comparison_of(const struct digest_pair *pair, bool by_site)
{
    size_t count = pair->digests[0]->functions.count;
    auto_free uint32_t *callers = memory_new(count + 1, sizeof *callers);
    struct call_comparison result = {by_site};
    struct comparer comparer = {pair, &result, callers};
    vector_reserve(&comparer.calls, 1);
    for (; comparer.number < count; comparer.number++, comparer.calls.count = 0) {
        for (size_t side = 0; side < SIDES; side++)
            comparer.function[side] = &pair->digests[side]->functions.items[comparer.number];
        (by_site ? compare_by_site : compare_by_function)(&comparer);
    }
    vector_free(&comparer.calls);
    result.overlap =
        result.compared[0] > 0 ? mean_share(comparer.common, result.compared) : NO_OVERLAP;
    rank(&result);
    return result;
}

void call_comparison_free(struct call_comparison *comparison)
{
    vector_free(&comparison->moves);
    vector_free(&comparison->mismatches);
}
