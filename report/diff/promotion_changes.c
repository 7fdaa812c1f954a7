#include "report/diff/promotion_changes.h"

#include "base/number.h"
#include "report/site_report.h"

/* Returns all of its indirect calls. */
static uint64_t add_targets(promotion_changes *all, const struct view *view, size_t side)
{
    uint64_t calls = 0;
    vector_for_each (site, &view->plan.sites) {
        struct own_call own = view_own_call(view, site);
        calls = saturating_add(calls, site_calls(site));
        vector_for_each (target, &site->targets)
            vector_push(all, {own.function, view_number(view, target->name), own.location})
                ->sides[side] = (struct promotion_side){target, target_calls(target)};
    }
    return calls;
}

static int compare_places(const struct promotion_change *a, const struct promotion_change *b)
{
    return a->function != b->function ? ORDER(a->function, b->function)
                                      : compare_locations(a->location, b->location);
}

static int compare_targets(const void *left, const void *right)
{
    const struct promotion_change *a = left, *b = right;
    int order = compare_places(a, b);
    return order ? order : ORDER(a->target, b->target);
}

static void join_targets(struct promotion_change *sum, const struct promotion_change *more)
{
    for (size_t side = 0; side < SIDES; side++) {
        struct promotion_side *to = &sum->sides[side];
        const struct promotion_side *from = &more->sides[side];
        if (from->hottest &&
            (!to->hottest || target_calls(from->hottest) > target_calls(to->hottest)))
            to->hottest = from->hottest;
        to->calls = saturating_add(to->calls, from->calls);
    }
}

static void find_shares(promotion_changes *all, size_t side, uint64_t all_calls)
{
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        uint64_t calls = 0;
        for (; end < all->count && !compare_places(&all->items[first], &all->items[end]); end++)
            calls = saturating_add(calls, all->items[end].sides[side].calls);
        for (struct promotion_change *next = &all->items[first]; next < &all->items[end]; next++) {
            next->sides[side].share = fraction(next->sides[side].calls, calls);
            next->importance = MAX(next->importance, fraction(next->sides[side].calls, all_calls));
        }
    }
}

/* Where a profile does not fit the build, its locations are not those of the other. */
static bool is_sure_change(const struct view *const views[SIDES],
                           const struct promotion_change *change)
{
    for (size_t side = 0; side < SIDES; side++) {
        const struct site_target *target = change->sides[side].hottest;
        if (views[side]->has_changed[change->function] || (target && target->fate == FATE_UNKNOWN))
            return false;
    }
    return promotes(&change->sides[0]) != promotes(&change->sides[1]);
}

static int compare_importance(const void *left, const void *right)
{
    const struct promotion_change *a = left, *b = right;
    int order = ORDER(b->importance, a->importance);
    return order ? order : compare_targets(a, b);
}

promotion_changes promotion_changes_of(const struct view *const views[SIDES])
{
    SCOPED(vector_free) promotion_changes all = {0};
    uint64_t calls[SIDES];
    for (size_t side = 0; side < SIDES; side++)
        calls[side] = add_targets(&all, views[side], side);
    vector_sort_and_join(&all, compare_targets, join_targets);
    for (size_t side = 0; side < SIDES; side++)
        find_shares(&all, side, calls[side]);
    promotion_changes changes = {0};
    vector_for_each (change, &all)
        if (is_sure_change(views, change))
            vector_push(&changes, *change);
    vector_sort(&changes, compare_importance);
    return changes;
}

const char *promotion_verdict(const struct promotion_side *side)
{
    return side->hottest ? verdict_wording(side->hottest)->explanation : "no call was sampled";
}
