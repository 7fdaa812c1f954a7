#include "promote/lto_gain.h"

#include "base/number.h"

static const double least_share = 0.01;

void lto_gain_add(struct lto_gain *sum, struct lto_gain more)
{
    sum->sites += more.sites;
    sum->calls += more.calls;
    sum->all_calls += more.all_calls;
}

struct lto_gain lto_gain_of(const struct plan *plan)
{
    struct lto_gain gain = {0};
    vector_for_each (site, &plan->sites) {
        struct site trial = *site;
        trial.targets = targets_copy(&site->targets);
        uint64_t without = plan_site(&trial, &plan->thresholds);
        vector_for_each (target, &trial.targets)
            if (target->obstacle == OBSTACLE_NEEDS_LTO)
                target->obstacle = OBSTACLE_NONE;
        uint64_t with = plan_site(&trial, &plan->thresholds);
        vector_free(&trial.targets);
        lto_gain_add(&gain, (struct lto_gain){with > without, (double)(with - MIN(with, without)),
                                              (double)site_calls(site)});
    }
    return gain;
}

double lto_gain_share(struct lto_gain gain)
{
    return gain.sites && gain.calls >= least_share * gain.all_calls ? gain.calls / gain.all_calls
                                                                    : 0;
}
