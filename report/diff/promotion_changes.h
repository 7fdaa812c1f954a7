/* The targets that clang will promote with one of two profiles, and not with the other. A call is
 * known by the user's own line, and is added up over the places where that was inlined. */
#pragma once

#include "report/diff/call_comparison.h"
#include "report/show/view.h"

struct promotion_side {
    const struct site_target *hottest; /* whose fate counts; NULL if the target was not called */
    uint64_t calls;
    double share; /* of the calls from that place */
};

struct promotion_change {
    uint32_t function, target;
    struct location location;
    struct promotion_side sides[SIDES];
    double importance; /* its greater share of all indirect calls */
};

typedef VECTOR(struct promotion_change) promotion_changes;

/* By falling importance. The views must share a build, and outlive the list. */
promotion_changes promotion_changes_of(const struct view *const views[SIDES]);

static inline bool promotes(const struct promotion_side *side)
{
    return side->hottest && is_promoted(side->hottest);
}

const char *promotion_verdict(const struct promotion_side *side);
