#include "promote/sites.h"

#include "base/buffer.h"
#include "base/number.h"
#include "symbolmap/names.h"

struct search {
    const struct tree *tree;
    const struct program *program;
    uint64_t *guids; /* by name; 0 until it is needed */
    node_path path;
    site_list sites;
};

uint64_t target_calls(const struct site_target *target)
{
    return saturating_add(target->flat_calls, target->nested_calls);
}

uint64_t site_calls(const struct site *site)
{
    uint64_t sum = 0;
    vector_for_each (target, &site->targets)
        sum = saturating_add(sum, target_calls(target));
    return sum;
}

target_list targets_copy(const target_list *targets)
{
    target_list copy = {0};
    vector_for_each (target, targets)
        vector_push(&copy, *target);
    return copy;
}

static int compare_names(const void *left, const void *right)
{
    const struct site_target *a = left, *b = right;
    return strcmp(a->name, b->name);
}

static int compare_calls(const void *left, const void *right)
{
    int order = ORDER(target_calls(right), target_calls(left));
    return order ? order : compare_names(left, right);
}

/* Makes one target of the flat and the nested entry of a name. */
static void join_namesakes(struct site_target *both, const struct site_target *target)
{
    both->flat_calls += target->flat_calls;
    both->nested_calls += target->nested_calls;
    both->nested_total += target->nested_total;
}

static uint64_t guid_of(struct search *search, uint32_t name)
{
    if (!search->guids[name])
        search->guids[name] = name_guid(search->tree->names.items[name]);
    return search->guids[name];
}

/* Keeps a copy of the targets if they are those of an indirect call. */
static void consider(struct search *search, struct location location, target_list *targets)
{
    const char *const *names = search->tree->names.items;
    uint32_t holder = search->path.items[search->path.count - 1]->name;
    struct site site = {SITE_INDIRECT_CALL, names[search->path.items[0]->name],
                        .location = location};
    vector_sort_and_join(targets, compare_names, join_namesakes);
    if (search->program
            ? !program_site_kind(search->program, guid_of(search, holder), location, &site.kind)
            : targets->count < 2)
        return;
    vector_for_each (node, &search->path)
        vector_push(&site.path, *node);
    vector_for_each (target, targets) {
        target->guid = search->tree->profile->has_hashed_names ? strtoull(target->name, NULL, 10)
                                                               : name_guid(target->name);
        if (search->program && !search->program->skips_obstacles) {
            target->obstacle = program_obstacle(search->program, site.function, target->name);
            target->is_foreign = target->obstacle == OBSTACLE_NEEDS_LTO;
            if (target->is_foreign && search->program->uses_lto)
                target->obstacle = OBSTACLE_NONE;
            target->must_stay_flat =
                !program_can_nest(search->program, site.function, target->name) ||
                (search->program->uses_lto && (!target->is_foreign || search->program->is_kernel));
        }
        vector_push(&site.targets, *target);
    }
    vector_sort(&site.targets, compare_calls);
    vector_push(&search->sites, site);
}

/* Walks the lines and the inlinees together, as both are sorted by location. */
static void search_locations(struct search *search, const struct tree_node *node)
{
    const char *const *names = search->tree->names.items;
    const struct tree_line *line = node->lines.items, *lines_end = line + node->lines.count;
    const struct tree_node *inlinee = node->inlinees.items, *end = inlinee + node->inlinees.count;
    SCOPED(vector_free) target_list targets = {0};
    for (; line < lines_end || inlinee < end; targets.count = 0) {
        bool has_line = line < lines_end &&
                        (inlinee == end || compare_locations(line->location, inlinee->site) <= 0);
        struct location location = has_line ? line->location : inlinee->site;
        if (has_line) {
            vector_for_each (target, &line->targets)
                vector_push(&targets, {names[target->name], .flat_calls = target->count});
            line++;
        }
        for (; inlinee < end && !compare_locations(inlinee->site, location); inlinee++)
            vector_push(&targets, {names[inlinee->name], .nested_calls = entry_estimate(inlinee),
                                   .nested_total = inlinee->total});
        if (targets.count)
            consider(search, location, &targets);
    }
}

static void search_nodes(struct search *search, const struct tree_nodes *nodes)
{
    vector_for_each (node, nodes) {
        vector_push(&search->path, node);
        search_locations(search, node);
        search_nodes(search, &node->inlinees);
        search->path.count--;
    }
}

static int compare_sites(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    int order = ORDER(site_calls(b), site_calls(a));
    for (size_t i = 0; !order && i < MIN(a->path.count, b->path.count); i++)
        order = ORDER(a->path.items[i], b->path.items[i]);
    if (!order)
        order = ORDER(a->path.count, b->path.count);
    return order ? order : compare_locations(a->location, b->location);
}

site_list sites_of(const struct tree *tree, const struct program *program)
{
    auto_free uint64_t *guids = memory_new(tree->names.count + 1, sizeof *guids);
    struct search search = {tree, program, guids};
    search_nodes(&search, &tree->functions);
    vector_free(&search.path);
    vector_sort(&search.sites, compare_sites);
    return search.sites;
}

void sites_free(site_list *sites)
{
    vector_for_each (site, sites) {
        vector_free(&site->path);
        vector_free(&site->targets);
    }
    vector_free(sites);
}
