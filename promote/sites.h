/* A profile's value sites: its indirect calls, each with the counts of its targets. A target is
 * flat if the call's line lists it, and nested if it is an inlinee at that place. It may be both.
 */
#pragma once

#include "profile/tree.h"
#include "promote/program.h"

/* What the compiler will do with a target; see promote/plan.h. */
enum fate {
    FATE_TOO_COLD,
    FATE_INLINED, /* promoted, and inlined if its cost allows */
    FATE_PROMOTED,
    FATE_OBSTRUCTED, /* by its own obstacle */
    FATE_BLOCKED,    /* by a hotter target's */
    FATE_TOO_RARE,
    FATE_OVER_LIMIT,
    FATE_RECURSIVE,
    FATE_UNKNOWN, /* the profile is for gcc or Go, which have rules of their own */
};

struct site_target {
    const char *name; /* the tree's, so equal names have equal addresses */
    uint64_t guid;
    uint64_t flat_calls;
    uint64_t nested_calls, nested_total;
    enum obstacle obstacle;
    bool is_foreign; /* it is not compiled in its caller's unit */
    /* The compiler would not find its counts in an inlinee, or ThinLTO would forget the target when
     * it copies the caller into another unit. */
    bool must_stay_flat;
    enum fate fate;
};

typedef VECTOR(struct site_target) target_list;
typedef VECTOR(const struct tree_node *) node_path;

struct site {
    enum site_kind kind;
    const char *function; /* the name of the first on the path */
    node_path path;       /* the function, then the inlinees down to the one that makes the call */
    struct location location;
    target_list targets; /* by falling calls */
};

typedef VECTOR(struct site) site_list;

/* By falling calls. Without a program, which may be NULL, a call is known to be indirect only if it
 * has several targets, and no target has an obstacle. The tree must outlive the list. */
site_list sites_of(const struct tree *tree, const struct program *program);
void sites_free(site_list *sites);

uint64_t target_calls(const struct site_target *target);
uint64_t site_calls(const struct site *site);
target_list targets_copy(const target_list *targets);
