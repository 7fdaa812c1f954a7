/* Two profiles side by side: how far they overlap, and what moved. Everything is compared by source
 * function and as a share, so neither inlining nor the length of sampling matters. */
#pragma once

#include "report/diff/promotion_changes.h"
#include "report/show/advice.h"

struct side {
    struct report_input *input;
    bool is_instrumented; /* it has only indirect calls; see profile/format/proftext.h */
};

struct function_move {
    const char *name;
    double shares[SIDES]; /* of all samples */
};

struct comparison {
    struct side sides[SIDES];
    struct view views[SIDES];               /* which number their functions alike */
    double function_overlap, line_overlap;  /* or NO_OVERLAP */
    VECTOR(struct function_move) functions; /* by falling change */
    struct call_comparison calls;
    bool has_promotions; /* it takes a build, and profiles for LLVM */
    promotion_changes promotions;
    advice_list warnings;
};

/* Reads `build` from the second's binaries, if it has any. Gives both profiles the names of both.
 * All must outlive the comparison, which is to be freed even after a failure. */
MUST_CHECK struct error *comparison_open(struct comparison *comparison,
                                         const struct side sides[SIDES], struct build_view *build);
void comparison_free(struct comparison *comparison);
