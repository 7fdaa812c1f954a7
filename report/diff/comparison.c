#include "report/diff/comparison.h"

#include <math.h>

#include "base/number.h"
#include "report/name_matching.h"

static double sum_of_lines(const struct digest *digest)
{
    double sum = 0;
    vector_for_each (function, &digest->functions)
        vector_for_each (line, &function->lines)
            sum += (double)line->count;
    return sum;
}

static double common_lines(const struct digest_function *const pair[SIDES],
                           const double sums[SIDES])
{
    double common = 0;
    const struct digest_line *other = pair[1]->lines.items, *end = other + pair[1]->lines.count;
    vector_for_each (line, &pair[0]->lines) {
        while (other < end && compare_locations(other->location, line->location) < 0)
            other++;
        if (other < end && !compare_locations(other->location, line->location) && line->count &&
            other->count)
            common += MIN((double)line->count / sums[0], (double)other->count / sums[1]);
    }
    return common;
}

static int compare_moves(const void *left, const void *right)
{
    const struct function_move *a = left, *b = right;
    int order = ORDER(fabs(b->shares[1] - b->shares[0]), fabs(a->shares[1] - a->shares[0]));
    return order ? order : strcmp(a->name, b->name);
}

static void compare_samples(struct comparison *comparison, const struct digest_pair *both,
                            bool by_line)
{
    const struct digest *const *digests = both->digests;
    const double line_sums[SIDES] = {sum_of_lines(digests[0]), sum_of_lines(digests[1])};
    comparison->function_overlap = 0;
    comparison->line_overlap = by_line ? 0 : NO_OVERLAP;
    for (size_t i = 0; i < digests[0]->functions.count; i++) {
        const struct digest_function *pair[SIDES] = {&digests[0]->functions.items[i],
                                                     &digests[1]->functions.items[i]};
        struct function_move move = {pair[0]->name};
        for (size_t side = 0; side < SIDES; side++)
            move.shares[side] = fraction(pair[side]->own, digests[side]->samples);
        comparison->function_overlap += MIN(move.shares[0], move.shares[1]);
        if (move.shares[0] != move.shares[1])
            vector_push(&comparison->functions, move);
        if (by_line && pair[1]->lines.count)
            comparison->line_overlap += common_lines(pair, line_sums);
    }
    vector_sort(&comparison->functions, compare_moves);
}

static struct error *open_views(struct comparison *comparison, struct build_view *build)
{
    struct report_input *first = comparison->sides[0].input, *second = comparison->sides[1].input;
    share_names(&first->profile, &second->profile);
    TRY(view_open(&comparison->views[1], second, build, NULL));
    if (!second->profile.has_hashed_names)
        restore_hashed_names_from(&first->profile, &second->profile.names);
    return view_open(&comparison->views[0], first, build, NULL);
}

struct error *comparison_open(struct comparison *comparison, const struct side sides[SIDES],
                              struct build_view *build)
{
    *comparison = (struct comparison){
        {sides[0], sides[1]}, .function_overlap = NO_OVERLAP, .line_overlap = NO_OVERLAP};
    const struct report_input *first = sides[0].input, *second = sides[1].input;
    bool are_sampled = !sides[0].is_instrumented && !sides[1].is_instrumented;
    bool share_locations = are_sampled && first->profile.has_probes == second->profile.has_probes;
    if (second->binaries.count && !share_locations)
        return error_cure(error_new("no binary can fit both %s and %s, which have different kinds "
                                    "of locations",
                                    first->name, second->name),
                          "Leave out --binary.");
    TRY(open_views(comparison, build));
    const struct view *const views[SIDES] = {&comparison->views[0], &comparison->views[1]};
    struct digest_pair pair = {{&views[0]->digest, &views[1]->digest},
                               {sides[0].is_instrumented, sides[1].is_instrumented}};
    comparison->calls = call_comparison_of(&pair, share_locations);
    if (are_sampled)
        compare_samples(comparison, &pair, share_locations);
    comparison->has_promotions =
        second->binaries.count && is_for_llvm(first) && is_for_llvm(second);
    if (comparison->has_promotions)
        comparison->promotions = promotion_changes_of(views);
    for (size_t side = 0; side < SIDES; side++)
        if (!sides[side].is_instrumented)
            advice_add_warnings(&comparison->warnings, views[side]);
    return NULL;
}

void comparison_free(struct comparison *comparison)
{
    advice_free(&comparison->warnings);
    vector_free(&comparison->promotions);
    vector_free(&comparison->functions);
    call_comparison_free(&comparison->calls);
    for (size_t side = 0; side < SIDES; side++)
        view_free(&comparison->views[side]);
}
