/* The indirect calls that the sampled build has promoted already. If a target is inlined there and
 * leaves no code, as `return nullptr` does, only its guard tells of it. Without that, every other
 * build would go without the promotion. */
#pragma once

#include "loader/context_counts.h"
#include "loader/flow/guards.h"
#include "loader/line_tally.h"

/* Start one with promoted_calls_new. */
struct promoted_calls {
    struct symbolizer *symbolizer;
    struct tally *tally;
    struct guard_reader guards;
    struct table hits; /* of struct profile_target */
};

struct promoted_calls promoted_calls_new(struct symbolizer *symbolizer, struct tally *tally,
                                         const struct graph *graph);
void promoted_calls_free(struct promoted_calls *calls);

/* Notes those of the function, which the tally and the graph must be at. */
void promoted_calls_find(struct promoted_calls *calls, struct function *function,
                         struct share share);

/* Lists targets on their lines, where the finished profile has no other sign of their calls. */
void promoted_calls_complete(const struct promoted_calls *calls);
