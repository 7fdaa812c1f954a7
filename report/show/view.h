/* All that `sprofd show` works out about a profile, for the terminal and for the page alike. */
#pragma once

#include "profile/verdict.h"
#include "promote/plan.h"
#include "report/build_view.h"
#include "report/digest.h"

typedef VECTOR(const struct digest_function *) function_choice;

struct view {
    const struct report_input *input;
    const struct build_view *build;
    struct plan plan; /* only its tree, if a function was named */
    struct digest digest;
    struct verdict verdict;
    function_choice chosen; /* those that were named */
    bool *has_changed;      /* by function: its counts do not fit the build's lines */
    uint64_t unfit_samples; /* of functions that have changed, or that the build lacks */
};

/* Reads `build` from the input's binaries, unless another view has. With `function`, the view has
 * no sites, and is complete only for the functions of that name, mangled or not, or else the one
 * whose name contains it. The input and the build must outlive the view, which is to be freed even
 * after a failure. */
MUST_CHECK struct error *view_open(struct view *view, struct report_input *input,
                                   struct build_view *build, const char *function);
void view_free(struct view *view);

static inline bool view_has_build(const struct view *view)
{
    return view->build->input;
}

/* The name must be one of the profile's. */
uint32_t view_number(const struct view *view, const char *name);

/* As "source lines" or "pseudo-probes". */
const char *view_locations(const struct view *view);

/* Whether it is the compiler's, the system's or a package's, and not the user's own. */
bool view_is_library(const struct view *view, uint32_t function);

/* The user's own call that leads to a site: the innermost on its path that is not in a library. */
struct own_call {
    size_t depth; /* on the path */
    uint32_t function;
    struct location location;
};
struct own_call view_own_call(const struct view *view, const struct site *site);

/* The share of all indirect calls that the plan promotes. */
double view_promoted_share(const struct view *view);
