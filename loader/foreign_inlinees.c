#include "loader/foreign_inlinees.h"

#include "base/number.h"
#include "profile/summary.h"
#include "profile/tree.h"

/* A target is particular to an inlinee if its share of a site is higher there by this much, and if
 * the inlinee calls it at least this often each time that it runs. */
static const double least_lead = 0.25, least_calls_per_entry = 0.1;

#define ALL_TARGETS UINT32_MAX

struct name_pair {
    uint32_t caller, callee;
};

struct known_pair {
    struct name_pair names;
};

/* Over all copies of the caller. Names are the tree's. */
struct call_count {
    struct call_key {
        struct name_pair names; /* the callee may be ALL_TARGETS */
        struct location location;
    } key;
    uint64_t count;
};

typedef VECTOR(struct call_count) call_list;

struct outliner {
    const struct foreign_inlinees *foreign;
    struct symbol_map *map;
    struct tree tree;
    uint64_t hot;
    struct table all_calls; /* of struct call_count */
    struct profile result;
};

struct foreign_inlinees foreign_inlinees_new(struct profile *profile)
{
    return (struct foreign_inlinees){profile, TABLE_OF(struct known_pair, names)};
}

static void note_pair(struct foreign_inlinees *foreign, uint32_t caller, uint32_t callee)
{
    table_insert(&foreign->pairs, &(struct name_pair){caller, callee}, NULL);
}

void foreign_inlinees_note(struct foreign_inlinees *foreign, struct target_key call)
{
    uint32_t caller = profile_line_at(foreign->profile, call.line)->key.node;
    note_pair(foreign, profile_node_at(foreign->profile, caller)->key.name, call.name);
}

void foreign_inlinees_find(struct foreign_inlinees *foreign, const struct layout *layout,
                           const char *name)
{
    vector_for_each (frame, &layout->frames) {
        const struct frame *parent = &layout->frames.items[frame->parent];
        if (frame->home != parent->home)
            note_pair(foreign, profile_name(foreign->profile, frame->parent ? parent->name : name),
                      profile_name(foreign->profile, frame->name));
    }
}

static const char *name_of(const struct outliner *outliner, uint32_t name)
{
    return outliner->tree.names.items[name];
}

static bool is_foreign(const struct outliner *outliner, const struct tree_node *inlinee,
                       const struct tree_node *parent)
{
    struct profile *profile = outliner->foreign->profile;
    struct name_pair names = {profile_name(profile, name_of(outliner, parent->name)),
                              profile_name(profile, name_of(outliner, inlinee->name))};
    return table_find(&outliner->foreign->pairs, &names);
}

/* Flat and nested ones alike. */
static call_list calls_of(const struct tree_node *node)
{
    call_list calls = {0};
    vector_for_each (line, &node->lines)
        vector_for_each (target, &line->targets)
            vector_push(&calls, {{{node->name, target->name}, line->location}, target->count});
    vector_for_each (inlinee, &node->inlinees)
        vector_push(&calls,
                    {{{node->name, inlinee->name}, inlinee->site}, entry_estimate(inlinee)});
    return calls;
}

static struct call_key site_of(struct call_key call)
{
    return (struct call_key){{call.names.caller, ALL_TARGETS}, call.location};
}

static void add_calls(struct table *counts, const call_list *calls)
{
    vector_for_each (call, calls) {
        struct call_key keys[] = {call->key, site_of(call->key)};
        for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
            struct call_count *sum = table_insert(counts, &keys[i], NULL);
            sum->count = saturating_add(sum->count, call->count);
        }
    }
}

static double share_of_site(const struct table *counts, struct call_key call)
{
    struct call_key site = site_of(call);
    const struct call_count *part = table_find(counts, &call), *whole = table_find(counts, &site);
    return (double)part->count / (double)whole->count;
}

/* It looks at the code that comes from the node's own unit. */
static bool has_particular_target(const struct outliner *outliner, const struct tree_node *node,
                                  uint64_t least_calls)
{
    if (node->total < least_calls)
        return false;
    SCOPED(vector_free) call_list calls = calls_of(node);
    SCOPED(table_free) struct table here = TABLE_OF(struct call_count, key);
    add_calls(&here, &calls);
    vector_for_each (call, &calls)
        if (call->count >= least_calls &&
            share_of_site(&here, call->key) - share_of_site(&outliner->all_calls, call->key) >=
                least_lead)
            return true;
    vector_for_each (inlinee, &node->inlinees)
        if (!is_foreign(outliner, inlinee, node) &&
            has_particular_target(outliner, inlinee, least_calls))
            return true;
    return false;
}

static bool stays_nested(const struct outliner *outliner, const struct tree_node *inlinee)
{
    uint64_t often = saturating_scale(entry_estimate(inlinee), least_calls_per_entry);
    return has_particular_target(outliner, inlinee, MAX(outliner->hot, often));
}

static uint32_t place(struct outliner *outliner, const struct tree_node *node, uint32_t parent,
                      uint64_t head)
{
    struct node_key key = {parent, profile_name(&outliner->result, name_of(outliner, node->name)),
                           parent == PROFILE_NO_PARENT ? (struct location){0} : node->site};
    uint32_t position = profile_add_node(&outliner->result, key, 0, head);
    profile_node_at(&outliner->result, position)->checksum = node->checksum;
    return position;
}

static void add_target(struct outliner *outliner, uint32_t line, uint32_t name, uint64_t calls)
{
    profile_add_target(&outliner->result, line,
                       profile_name(&outliner->result, name_of(outliner, name)), calls);
}

/* The line of the call is raised to the sum of its calls. `spare` is how far it exceeds that. */
static void add_as_call(struct outliner *outliner, const struct tree_node *inlinee,
                        uint32_t position, uint64_t *spare)
{
    uint64_t calls = entry_estimate(inlinee), covered = MIN(*spare, calls);
    *spare -= covered;
    uint32_t line = profile_add_line(&outliner->result, position, inlinee->site, calls - covered);
    if (calls && !symbol_map_find(outliner->map, name_of(outliner, inlinee->name))->ambiguity)
        add_target(outliner, line, inlinee->name, calls);
}

static int compare_with_line(const void *location, const void *line)
{
    return compare_locations(*(const struct location *)location,
                             ((const struct tree_line *)line)->location);
}

static uint64_t spare_count_at(const struct tree_node *node, struct location location)
{
    const struct tree_line *line =
        bsearch(&location, node->lines.items, node->lines.count, sizeof *line, compare_with_line);
    uint64_t spare = line ? line->count : 0;
    for (size_t i = 0; line && i < line->targets.count; i++)
        spare -= MIN(spare, line->targets.items[i].count);
    return spare;
}

/* Returns the total that it has added at `position`. A second copy adds to no other function. */
static uint64_t copy_node(struct outliner *outliner, const struct tree_node *node,
                          uint32_t position, bool is_second)
{
    vector_for_each (line, &node->lines) {
        uint32_t copy = profile_add_line(&outliner->result, position, line->location, line->count);
        vector_for_each (target, &line->targets)
            add_target(outliner, copy, target->name, target->count);
    }
    uint64_t total = node->total, spare = 0;
    vector_for_each (inlinee, &node->inlinees) {
        if (inlinee == node->inlinees.items || compare_locations(inlinee[-1].site, inlinee->site))
            spare = spare_count_at(node, inlinee->site);
        total -= MIN(total, inlinee->total);
        bool is_outlined = is_foreign(outliner, inlinee, node);
        if (is_outlined && !is_second && inlinee->total)
            copy_node(outliner, inlinee,
                      place(outliner, inlinee, PROFILE_NO_PARENT, entry_estimate(inlinee)), false);
        if (is_outlined && !stays_nested(outliner, inlinee))
            add_as_call(outliner, inlinee, position, &spare);
        else
            total = saturating_add(total, copy_node(outliner, inlinee,
                                                    place(outliner, inlinee, position, 0),
                                                    is_second || is_outlined));
    }
    struct profile_node *placed = profile_node_at(&outliner->result, position);
    placed->total = saturating_add(placed->total, total);
    return total;
}

void foreign_inlinees_outline(struct foreign_inlinees *foreign, struct symbol_map *map)
{
    if (!foreign->pairs.count)
        return;
    struct profile *profile = foreign->profile;
    SCOPED(summary_free) struct summary summary = summary_of(profile);
    uint64_t hot = summary_hot_count(&summary);
    struct outliner outliner = {
        foreign,      map, tree_of(profile), MAX(hot, 1), TABLE_OF(struct call_count, key),
        profile_new()};
    for (size_t i = 0; i < profile->nodes.count; i++) {
        SCOPED(vector_free) call_list calls = calls_of(&outliner.tree.all_nodes[i]);
        add_calls(&outliner.all_calls, &calls);
    }
    profile_copy_traits(&outliner.result, profile);
    vector_for_each (function, &outliner.tree.functions)
        copy_node(&outliner, function,
                  place(&outliner, function, PROFILE_NO_PARENT, function->head), false);
    tree_free(&outliner.tree);
    table_free(&outliner.all_calls);
    table_free(&foreign->pairs);
    profile_free(profile);
    *profile = outliner.result;
}
