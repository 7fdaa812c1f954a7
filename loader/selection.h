/* Which functions go into a profile, and how much of each. */
#pragma once

#include "loader/preinline.h"

/* Each includes those before it. */
enum extent {
    ONLY_CALLS,
    LINES_THAT_RAN,
    ALL_LINES, /* to the compiler a line with 0 is cold, and an absent one unknown */
};

struct visit {
    struct function *function;
    enum extent extent;
};

typedef VECTOR(struct visit) visit_list;

/* The function that a branch to this address enters, or NULL. If `raw`, DWARF must describe it, and
 * no jump table of control-flow integrity may lie on the way. */
struct function *function_entered(struct symbolizer *symbolizer, uint64_t elf_address, bool raw);

/* Whether it calls or jumps through a pointer, or through a thunk. */
bool flow_is_indirect(const struct symbolizer *symbolizer, struct flow flow);

/* Unit by unit, so that each is read once. `steps` is the coverage of the flat ranges. */
visit_list plan_visits(struct symbolizer *symbolizer, const struct flat_counts *flat,
                       const coverage *steps, const struct preinlining *preinlining, bool raw);
