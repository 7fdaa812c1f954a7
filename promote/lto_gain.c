#include "promote/lto_gain.h"

#include "base/number.h"

static const double least_share = 0.01;

void lto_gain_add(struct lto_gain *sum, struct lto_gain more)
{
    sum->sites += more.sites;
    sum->calls += more.calls;
    sum->all_calls += more.all_calls;
}

static bool needs_lto(const struct site *site)
{
    vector_for_each (target, &site->targets)
        if (target->obstacle == OBSTACLE_NEEDS_LTO)
            return true;
    return false;
}

static uint64_t calls_gained(const struct site *site, const struct thresholds *thresholds)
{
    struct site trial = *site;
    trial.targets = targets_copy(&site->targets);
    uint64_t without = plan_site(&trial, thresholds);
    vector_for_each (target, &trial.targets)
        if (target->obstacle == OBSTACLE_NEEDS_LTO)
            target->obstacle = OBSTACLE_NONE;
    uint64_t with = plan_site(&trial, thresholds);
    vector_free(&trial.targets);
    return with - MIN(with, without);
}

struct lto_gain lto_gain_of(const struct plan *plan)
{
    struct lto_gain gain = {0};
    vector_for_each (site, &plan->sites) {
        uint64_t calls = needs_lto(site) ? calls_gained(site, &plan->thresholds) : 0;
        lto_gain_add(&gain, (struct lto_gain){calls > 0, (double)calls, (double)site_calls(site)});
    }
    return gain;
}

double lto_gain_share(struct lto_gain gain)
{
    return gain.sites && gain.calls >= least_share * gain.all_calls ? gain.calls / gain.all_calls
                                                                    : 0;
}
