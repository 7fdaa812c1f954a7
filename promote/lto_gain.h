/* The promotions that a build gets only with link-time optimization. */
#pragma once

#include "promote/plan.h"

struct lto_gain {
    size_t sites;
    double calls, all_calls; /* those that it would promote, and those of all sites */
};

/* There is none if the plan's program uses link-time optimization already. */
struct lto_gain lto_gain_of(const struct plan *plan);

void lto_gain_add(struct lto_gain *sum, struct lto_gain more);

/* The share of all indirect calls, or 0 if that is too small to be worth a word. */
double lto_gain_share(struct lto_gain gain);
