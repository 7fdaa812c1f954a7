/* Chooses the calls whose callee gets a profile of its own, nested at the call as if it had been
 * inlined there. The compiler then does inline it, and optimizes each copy for its own caller.
 * A function that is nested has none nested in it. */
#pragma once

#include "loader/context_counts.h"
#include "symbolmap/symbolizer.h"

struct nested_call {
    struct address_pair branch; /* from the call to the callee's start */
    struct function *caller, *callee;
    struct context_counts counts;
};

struct split_function {
    struct function *function;
    struct context_counts whole,
        rest; /* of all its callers, and of those at which it is not nested */
};

struct preinlining {
    VECTOR(struct nested_call) calls; /* by address */
    struct table functions;           /* of struct split_function */
};

struct preinlining preinlining_of(struct symbolizer *symbolizer, const struct flat_counts *flat,
                                  struct context_list contexts, bool has_lto);
void preinlining_free(struct preinlining *plan);

/* NULL if the branch is not one of the plan's calls. */
const struct nested_call *preinlining_find(const struct preinlining *plan,
                                           struct address_pair branch);

struct share preinlining_nested_share(const struct preinlining *plan,
                                      const struct nested_call *call);

/* The counts that stay in the function's own profile. */
struct share preinlining_own_share(const struct preinlining *plan, struct function *function);
