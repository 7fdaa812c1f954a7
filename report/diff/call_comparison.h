/* The shares of the targets of indirect calls in two profiles: site by site if both have the same
 * kind of locations, and otherwise function by function. */
#pragma once

#include "report/digest.h"

enum { SIDES = 2 };

/* An overlap runs from 0 to 1. This one says that there was nothing to compare. */
#define NO_OVERLAP (-1.0)

struct target_move {
    const char *function, *target;
    struct location location; /* if sites are compared one by one */
    double shares[SIDES];     /* of the calls of the site or function */
    double calls[SIDES];      /* of the site or function */
    double importance;        /* the change, times the share of those calls in all */
};

/* A function of whose sites some, or all, could not be compared. */
struct site_mismatch {
    const char *function;
    size_t sites[SIDES];
    double calls[SIDES]; /* those not compared */
    double share;        /* of all indirect calls, in the side where that is greater */
};

struct call_comparison {
    bool by_site;
    double overlap;
    double compared[SIDES], all[SIDES];      /* numbers of indirect calls */
    VECTOR(struct target_move) moves;        /* by falling importance */
    VECTOR(struct site_mismatch) mismatches; /* by falling share */
};

/* Two digests that number their functions alike. */
struct digest_pair {
    const struct digest *digests[SIDES];
    bool is_instrumented[SIDES];
};

struct call_comparison call_comparison_of(const struct digest_pair *pair, bool by_site);
void call_comparison_free(struct call_comparison *comparison);
