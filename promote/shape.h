/* Changes a profile so that good promotions happen. A flat target that cannot be promoted is
 * dropped if it blocks others or has a null name. A small promoted one is nested at its site, with
 * its share of its own counts, so that the compiler inlines it along with that profile. */
#pragma once

#include "promote/lto_gain.h"

struct change {
    const struct site *site;
    const struct site_target *target; /* as it was: dropped if it has an obstacle, else nested */
};

typedef VECTOR(struct change) change_list;

/* A changed copy of the plan's profile. The changes are appended, and point into the plan. */
struct profile shape_profile(const struct plan *plan, change_list *changes);

/* Shapes a profile that has just been made of these counts, and sets `gain`. The next build may
 * use link-time optimization though this one does not, so no target is dropped for lack of it. */
MUST_CHECK struct error *shape_sampled(struct profile *profile, struct symbolizer *symbolizer,
                                       const struct flat_counts *flat, struct lto_gain *gain);
