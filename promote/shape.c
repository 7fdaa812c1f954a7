#include "promote/shape.h"

#include "base/number.h"
#include "loader/context_counts.h"

enum { MAX_NESTED_LINES = 32 }; /* of a small function, its inlinees' included */

/* A function that may be nested. */
struct callee {
    const char *name; /* the tree's, so that its address tells it */
    const struct tree_node *node;
    uint64_t calls;   /* that its counts stand for */
    uint64_t unmoved; /* those whose counts are at no site yet */
};

struct shaper {
    const struct plan *plan;
    struct profile *profile; /* equal to the plan's at first */
    struct table callees;
    bool may_use_lto;
};

static size_t count_lines(const struct tree_node *node)
{
    size_t lines = node->lines.count;
    vector_for_each (inlinee, &node->inlinees)
        lines += count_lines(inlinee);
    return lines;
}

/* A function with sites of its own is left out, as moving its counts would undo their plan. */
static struct table find_callees(const struct plan *plan)
{
    struct table callees = TABLE_OF(struct callee, name);
    vector_for_each (function, &plan->tree.functions) {
        if (!function->total || count_lines(function) > MAX_NESTED_LINES)
            continue;
        const char *name = plan->tree.names.items[function->name];
        uint64_t calls = MAX(function->head, entry_estimate(function));
        *(struct callee *)table_insert(&callees, &name, NULL) =
            (struct callee){name, function, calls, calls};
    }
    vector_for_each (site, &plan->sites) {
        struct callee *caller = table_find(&callees, &site->function);
        if (caller)
            table_remove(&callees, caller);
    }
    return callees;
}

static uint32_t name_in_copy(struct shaper *shaper, uint32_t name)
{
    return profile_name(shaper->profile, shaper->plan->tree.names.items[name]);
}

/* Where a copy of the node lies, which is added if it is new. */
static uint32_t place_node(struct shaper *shaper, const struct tree_node *node, uint32_t parent,
                           struct location site)
{
    struct node_key key = {parent, name_in_copy(shaper, node->name), site, node->checksum};
    uint32_t position = profile_add_node(shaper->profile, key, 0, 0);
    profile_node_at(shaper->profile, position)->checksum = node->checksum;
    return position;
}

/* Adds to the totals on the way. */
static uint32_t place_caller(struct shaper *shaper, const struct site *site, uint64_t more_total)
{
    uint32_t position = PROFILE_NO_PARENT;
    vector_for_each (node, &site->path) {
        position = place_node(shaper, *node, position, (*node)->site);
        struct profile_node *placed = profile_node_at(shaper->profile, position);
        placed->total = saturating_add(placed->total, more_total);
    }
    return position;
}

/* Removes the target once it has no calls left. */
static void take_calls(struct profile *profile, struct target_key key, uint64_t calls)
{
    struct profile_target *target = table_find(&profile->targets, &key);
    if (target && !(target->count -= MIN(target->count, calls)))
        table_remove(&profile->targets, target);
}

static void remove_flat(struct shaper *shaper, const struct site *site,
                        const struct site_target *target)
{
    struct profile *profile = shaper->profile;
    uint32_t line = profile_add_line(profile, place_caller(shaper, site, 0), site->location, 0);
    take_calls(profile, (struct target_key){line, profile_name(profile, target->name)}, UINT64_MAX);
}

struct move {
    uint32_t from, to; /* nodes */
    uint64_t part, whole;
    uint64_t lost; /* of the part: the callee keeps a copy of the last few calls' counts */
};

static void move_line(struct shaper *shaper, const struct tree_line *line, struct move move)
{
    struct profile *profile = shaper->profile;
    uint64_t count = share_of(line->count, move.part, move.whole);
    uint32_t from = profile_add_line(profile, move.from, line->location, 0);
    uint32_t to = profile_add_line(profile, move.to, line->location, count);
    profile_line_at(profile, from)->count -= share_of(line->count, move.lost, move.whole);
    vector_for_each (target, &line->targets) {
        uint32_t name = name_in_copy(shaper, target->name);
        uint64_t calls = share_of(target->count, move.part, move.whole);
        take_calls(profile, (struct target_key){from, name},
                   share_of(target->count, move.lost, move.whole));
        if (calls)
            profile_add_target(profile, to, name, calls);
    }
}

static void move_counts(struct shaper *shaper, const struct tree_node *node, struct move move)
{
    uint64_t total = share_of(node->total, move.part, move.whole);
    profile_node_at(shaper->profile, move.from)->total -=
        share_of(node->total, move.lost, move.whole);
    struct profile_node *to = profile_node_at(shaper->profile, move.to);
    to->total = saturating_add(to->total, total);
    vector_for_each (line, &node->lines)
        move_line(shaper, line, move);
    vector_for_each (inlinee, &node->inlinees) {
        struct move inner = move;
        inner.from = place_node(shaper, inlinee, move.from, inlinee->site);
        inner.to = place_node(shaper, inlinee, move.to, inlinee->site);
        move_counts(shaper, inlinee, inner);
    }
}

static uint64_t movable_calls(const struct callee *callee, const struct site_target *target)
{
    return MIN(callee->unmoved, target->flat_calls);
}

static void nest(struct shaper *shaper, const struct site *site, const struct site_target *target)
{
    struct callee *callee = table_find(&shaper->callees, &target->name);
    const struct tree_node *node = callee->node;
    struct move move = {.part = movable_calls(callee, target), .whole = callee->calls};
    uint64_t kept = MIN(callee->unmoved, count_times(callee->calls, LEAST_OWN_SHARE));
    /* Another unit is compiled before anything is inlined from it, by the callee's own counts. */
    move.lost = target->is_foreign ? 0 : MIN(move.part, callee->unmoved - kept);
    uint32_t caller = place_caller(shaper, site, share_of(node->total, move.part, move.whole));
    move.from = place_node(shaper, node, PROFILE_NO_PARENT, node->site);
    move.to = place_node(shaper, node, caller, site->location);
    move_counts(shaper, node, move);
    profile_node_at(shaper->profile, move.from)->head -=
        share_of(node->head, move.lost, move.whole);
    callee->unmoved -= move.part;
}

static void swap_targets(target_list *a, target_list *b)
{
    target_list first = *a;
    *a = *b;
    *b = first;
}

/* The compiler promotes a null name to an arbitrary twin, so that goes whatever it blocks. */
static void try_dropping(const struct shaper *shaper, struct site *trial)
{
    const struct thresholds *thresholds = &shaper->plan->thresholds;
    vector_for_each (target, &trial->targets)
        if (target->obstacle == OBSTACLE_NULL_NAME)
            target->flat_calls = 0;
    uint64_t promoted = plan_site(trial, thresholds);
    SCOPED(vector_free) target_list before = targets_copy(&trial->targets);
    vector_for_each (target, &trial->targets)
        if (target->obstacle && !(shaper->may_use_lto && target->obstacle == OBSTACLE_NEEDS_LTO))
            target->flat_calls = 0;
    if (plan_site(trial, thresholds) <= promoted)
        swap_targets(&trial->targets, &before);
}

static void suppose_nested(const struct shaper *shaper, struct site_target *target)
{
    const struct callee *callee = table_find(&shaper->callees, &target->name);
    if (!callee || target->fate != FATE_PROMOTED || target->nested_total || target->must_stay_flat)
        return;
    uint64_t part = movable_calls(callee, target);
    uint64_t calls = share_of(entry_estimate(callee->node), part, callee->calls);
    /* The compiler will take this estimate for the number of calls. */
    if (calls <= target->flat_calls / 2)
        return;
    target->flat_calls = 0;
    target->nested_calls = calls;
    target->nested_total = share_of(callee->node->total, part, callee->calls);
}

/* Nested targets follow other rules, and change the shares of flat ones. None may lose by it. */
static void try_nesting(const struct shaper *shaper, struct site *trial)
{
    SCOPED(vector_free) target_list before = targets_copy(&trial->targets);
    vector_for_each (target, &trial->targets)
        suppose_nested(shaper, target);
    plan_site(trial, &shaper->plan->thresholds);
    for (size_t i = 0; i < before.count; i++) {
        if (is_promoted(&before.items[i]) && !is_promoted(&trial->targets.items[i])) {
            swap_targets(&trial->targets, &before);
            return;
        }
    }
}

static void shape_site(struct shaper *shaper, const struct site *site, change_list *changes)
{
    struct site trial = *site;
    trial.targets = targets_copy(&site->targets);
    try_dropping(shaper, &trial);
    try_nesting(shaper, &trial);
    for (size_t i = 0; i < site->targets.count; i++) {
        const struct site_target *target = &site->targets.items[i];
        if (target->flat_calls == trial.targets.items[i].flat_calls)
            continue;
        remove_flat(shaper, site, target);
        if (!target->obstacle)
            nest(shaper, site, target);
        vector_push(changes, {site, target});
    }
    vector_free(&trial.targets);
}

static void shape_sites(struct shaper shaper, change_list *changes)
{
    vector_for_each (site, &shaper.plan->sites)
        shape_site(&shaper, site, changes);
    table_free(&shaper.callees);
}

struct profile shape_profile(const struct plan *plan, change_list *changes)
{
    struct profile shaped = profile_new();
    profile_add(&shaped, plan->tree.profile);
    shape_sites((struct shaper){plan, &shaped, find_callees(plan)}, changes);
    return shaped;
}

/* Traces end anywhere, so a call counts a little less than the lines around it. Where all the hot
 * code runs equally often, as in one loop, that alone would make the call cold. Returns whether it
 * has raised any. */
static bool raise_nearly_hot_sites(struct shaper shaper)
{
    const double nearly = 0.95;
    uint64_t hot = shaper.plan->thresholds.hot;
    bool has_raised = false;
    vector_for_each (site, &shaper.plan->sites) {
        uint64_t calls = site_calls(site);
        const struct site_target *top = site->targets.items;
        if (calls >= hot || (double)calls < nearly * (double)hot || !top || !top->flat_calls)
            continue;
        struct profile *profile = shaper.profile;
        uint32_t line =
            profile_add_line(profile, place_caller(&shaper, site, 0), site->location, 0);
        profile_add_target(profile, line, profile_name(profile, top->name), hot - calls);
        has_raised = true;
    }
    return has_raised;
}

struct error *shape_sampled(struct profile *profile, struct symbolizer *symbolizer,
                            const struct flat_counts *flat, struct lto_gain *gain)
{
    SCOPED(program_free) struct program program = {0};
    TRY(program_read_sampled(&program, symbolizer, flat, profile->has_probes));
    if (!program.sites.count)
        return NULL;
    /* A plan has its own copy of all but the names, which never move. */
    SCOPED(plan_free) struct plan plan = plan_of(profile, &program);
    if (raise_nearly_hot_sites((struct shaper){&plan, profile})) {
        plan_free(&plan);
        plan = plan_of(profile, &program);
    }
    *gain = lto_gain_of(&plan);
    SCOPED(vector_free) change_list changes = {0};
    /* With probes, the compiler promotes a nested target less surely than a flat one. */
    struct table callees =
        profile->has_probes ? TABLE_OF(struct callee, name) : find_callees(&plan);
    shape_sites((struct shaper){&plan, profile, callees, true}, &changes);
    return symbolizer_failure(symbolizer);
}
