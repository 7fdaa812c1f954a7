#include "promote/plan.h"

#include "base/number.h"
#include "profile/summary.h"

enum {
    MAX_PROMOTIONS = 3,
    PERCENT_OF_REMAINING = 30,
    PERCENT_OF_SITE = 5,
    PERCENT_BY_PRIORITY = 25,
};

struct progress {
    const struct thresholds *thresholds;
    uint64_t sum, remaining;
    unsigned promotions;
};

typedef VECTOR(struct site_target *) target_order;

static bool reaches_percent(uint64_t count, unsigned percent, uint64_t whole)
{
    return (unsigned __int128)count * 100 >= (unsigned __int128)whole * percent;
}

static int compare_nested(const void *left, const void *right)
{
    const struct site_target *const *a = left, *const *b = right;
    int order = ORDER((*b)->nested_calls, (*a)->nested_calls);
    return order ? order : ORDER((*a)->guid, (*b)->guid);
}

static int compare_flat(const void *left, const void *right)
{
    const struct site_target *const *a = left, *const *b = right;
    int order = ORDER((*b)->flat_calls, (*a)->flat_calls);
    return order ? order : ORDER((*b)->guid, (*a)->guid);
}

static enum fate judge_nested(const struct site_target *target, const struct progress *progress)
{
    const struct thresholds *thresholds = progress->thresholds;
    if (thresholds->by_priority ? target->nested_calls < thresholds->hot
                                : target->nested_total < thresholds->nested_total)
        return FATE_TOO_COLD;
    if (thresholds->by_priority && progress->promotions &&
        !reaches_percent(target->nested_calls, PERCENT_BY_PRIORITY, progress->sum))
        return FATE_TOO_RARE;
    if (target->obstacle)
        return FATE_OBSTRUCTED;
    return progress->promotions < MAX_PROMOTIONS ? FATE_INLINED : FATE_OVER_LIMIT;
}

static enum fate judge_flat(const struct site_target *target, const struct progress *progress)
{
    if (progress->sum < progress->thresholds->hot)
        return FATE_TOO_COLD;
    if (progress->promotions == MAX_PROMOTIONS)
        return FATE_OVER_LIMIT;
    if (!reaches_percent(target->flat_calls, PERCENT_OF_REMAINING, progress->remaining) ||
        !reaches_percent(target->flat_calls, PERCENT_OF_SITE, progress->sum))
        return FATE_TOO_RARE;
    return target->obstacle ? FATE_OBSTRUCTED : FATE_PROMOTED;
}

/* A function is not inlined into itself, so the loader does not promote such a call. */
static void plan_nested(const struct site *site, target_order *order, struct progress *progress)
{
    vector_sort(order, compare_nested);
    vector_for_each (next, order) {
        struct site_target *target = *next;
        if (!target->nested_total)
            continue;
        target->fate =
            target->name == site->function ? FATE_RECURSIVE : judge_nested(target, progress);
        progress->promotions += target->fate == FATE_INLINED;
    }
}

/* Nested calls stay in the sum that shares are taken of. The first failure ends the site. */
static void plan_flat(target_order *order, struct progress *progress)
{
    vector_sort(order, compare_flat);
    vector_for_each (next, order)
        if ((*next)->fate == FATE_INLINED)
            progress->sum -= MIN(progress->sum, (*next)->flat_calls);
    progress->remaining = progress->sum;
    enum fate last = FATE_PROMOTED;
    vector_for_each (next, order) {
        struct site_target *target = *next;
        if (!target->flat_calls || target->fate == FATE_INLINED)
            continue;
        if (last == FATE_PROMOTED)
            target->fate = last = judge_flat(target, progress);
        else if (last == FATE_OBSTRUCTED)
            target->fate = target->obstacle ? FATE_OBSTRUCTED : FATE_BLOCKED;
        else
            target->fate = last;
        progress->promotions += target->fate == FATE_PROMOTED;
        progress->remaining -= MIN(progress->remaining, target->flat_calls);
    }
}

uint64_t plan_site(struct site *site, const struct thresholds *thresholds)
{
    struct progress progress = {thresholds, site_calls(site)};
    SCOPED(vector_free) target_order order = {0};
    vector_for_each (target, &site->targets) {
        target->fate = FATE_TOO_COLD;
        vector_push(&order, target);
    }
    plan_nested(site, &order, &progress);
    plan_flat(&order, &progress);
    uint64_t promoted = 0;
    vector_for_each (target, &site->targets)
        if (is_promoted(target))
            promoted = saturating_add(promoted, target_calls(target));
    return promoted;
}

/* With a list of symbols, the compiler inlines whatever is not cold. */
static struct thresholds thresholds_of(const struct profile *profile)
{
    SCOPED(summary_free) struct summary summary = summary_of(profile);
    uint64_t hot = summary_hot_count(&summary);
    uint64_t not_cold = saturating_add(summary_cutoff(&summary, CUTOFF_COLD), 1);
    return (struct thresholds){hot, profile->symbols.strings.count ? not_cold : hot,
                               profile->has_probes};
}

struct plan plan_of(const struct profile *profile, const struct program *program)
{
    struct plan plan = {tree_of(profile), thresholds_of(profile)};
    plan.sites = sites_of(&plan.tree, program);
    vector_for_each (site, &plan.sites)
        plan_site(site, &plan.thresholds);
    return plan;
}

void plan_free(struct plan *plan)
{
    sites_free(&plan->sites);
    tree_free(&plan->tree);
}
