#include "report/show/branch_probability.h"

#include "base/number.h"
#include "base/search.h"
#include "loader/flow/jump_tables.h"
#include "report/name_matching.h"

#define UNKNOWN_COUNT UINT64_MAX

#define TO_UNKNOWN UINT32_MAX

enum {
    MAX_STEPS = 64, /* how far to look for the next line after a branch */
    NOISE = 10,     /* one part in this many may be wrong or unknown */
};

/* Kept at the position of its first instruction. */
struct tallied_block {
    uint64_t count;
    bool is_exact;        /* else the count is only an upper bound */
    uint32_t branches_in; /* conditional ones, taken or not */
    uint32_t other_ways_in;
    uint64_t other_count; /* of those ways */
};

/* A profile may have nested a function that this build did not inline. */
static void choose_inlinees(struct branch_probabilities *probabilities,
                            const struct tree_node *node)
{
    vector_for_each (inlinee, &node->inlinees) {
        const struct tree_node **best =
            &probabilities->node_of[probabilities->number_of[inlinee->name]];
        if (inlinee->total > (*best ? (*best)->total : 0))
            *best = inlinee;
        choose_inlinees(probabilities, inlinee);
    }
}

struct branch_probabilities branch_probabilities_new(const struct profile *profile)
{
    struct branch_probabilities probabilities = {tree_of(profile)};
    probabilities.number_of = tree_name_numbers(&probabilities.tree);
    probabilities.node_of =
        memory_new(profile->names.strings.count + 1, sizeof *probabilities.node_of);
    vector_for_each (node, &probabilities.tree.functions)
        choose_inlinees(&probabilities, node);
    vector_for_each (node, &probabilities.tree.functions)
        if (node->total)
            probabilities.node_of[probabilities.number_of[node->name]] = node;
    return probabilities;
}

void branch_probabilities_free(struct branch_probabilities *probabilities)
{
    tree_free(&probabilities->tree);
    free(probabilities->number_of);
    free((void *)probabilities->node_of);
    vector_free(&probabilities->ways);
}

static const struct tree_node *find_inlinee(const struct branch_probabilities *probabilities,
                                            const struct tree_node *parent, struct location site,
                                            uint32_t name)
{
    const struct tree_node *all = parent->inlinees.items;
    size_t count = parent->inlinees.count;
    for (size_t i = first_from(all, count, site.offset, site.offset);
         i < count && all[i].site.offset == site.offset; i++)
        if (all[i].site.discriminator == site.discriminator &&
            probabilities->number_of[all[i].name] == name)
            return &all[i];
    return NULL;
}

static const struct tree_line *find_line(const struct tree_node *node, struct location location)
{
    const struct tree_line *all = node->lines.items;
    size_t count = node->lines.count;
    for (size_t i = first_from(all, count, location.offset, location.offset);
         i < count && all[i].location.offset == location.offset; i++)
        if (all[i].location.discriminator == location.discriminator)
            return &all[i];
    return NULL;
}

/* By frame; NULL where the profile has none. The caller frees it. */
static const struct tree_node **find_nodes(const struct branch_probabilities *probabilities,
                                           const struct listing *listing, const uint32_t *names)
{
    const struct tree_node **nodes = memory_new(listing->frames.count + 1, sizeof *nodes);
    for (size_t i = 0; i < listing->frames.count; i++) {
        const struct listed_frame *frame = &listing->frames.items[i];
        if (frame->parent == PROFILE_NO_PARENT)
            nodes[i] = names[i] == NO_NAME ? NULL : probabilities->node_of[names[i]];
        else if (nodes[frame->parent])
            nodes[i] = find_inlinee(probabilities, nodes[frame->parent], frame->site, names[i]);
    }
    return nodes;
}

/* A location has the count of the hottest block that it is in, so the least is the nearest. */
static void count_blocks(const struct listing *listing, const struct tree_node *const *nodes,
                         struct tallied_block *blocks)
{
    for (size_t i = 0; i <= listing->graph.instructions.count; i++)
        blocks[i].count = UNKNOWN_COUNT;
    vector_for_each (mark, &listing->marks) {
        const struct tree_line *line =
            nodes[mark->frame] ? find_line(nodes[mark->frame], mark->location) : NULL;
        struct tallied_block *block = &blocks[listing->blocks.items[mark->instruction]];
        if (line) {
            block->count = MIN(block->count, line->count);
            block->is_exact |= !mark->is_scattered;
        }
    }
}

static void connect_blocks(const struct listing *listing, struct tallied_block *blocks)
{
    const struct graph *graph = &listing->graph;
    vector_for_each (edge, &graph->edges) {
        if (edge->to < GRAPH_FIRST_BLOCK)
            continue;
        struct tallied_block *to = &blocks[graph->vertices.items[edge->to].first];
        uint64_t count = UNKNOWN_COUNT;
        if (edge->from >= GRAPH_FIRST_BLOCK) {
            struct flow flow = graph_last(graph, edge->from)->flow;
            if (flow.kind == FLOW_CONDITIONAL) {
                to->branches_in++;
                continue;
            }
            if (edge->kind == EDGE_NEXT || flow.target)
                count =
                    blocks[listing->blocks.items[graph->vertices.items[edge->from].first]].count;
        }
        to->other_ways_in++;
        to->other_count = saturating_add(to->other_count, count);
    }
}

/* The position of the instruction that a branch leads to, or the number of instructions. */
static size_t target_of(const struct listing *listing, struct flow flow)
{
    return MIN(instruction_at(&listing->graph.instructions, flow.target),
               listing->graph.instructions.count);
}

/* How often the block was entered by a branch that ran `all` times, if no other leads to it. */
static uint64_t entries_by_branch(const struct tallied_block *block, uint64_t all,
                                  bool may_subtract)
{
    if (block->branches_in != 1 || block->count == UNKNOWN_COUNT ||
        (!block->is_exact && block->count > all / NOISE) ||
        (block->other_ways_in && !may_subtract) || block->other_count > block->count)
        return UNKNOWN_COUNT;
    return block->count - block->other_count;
}

/* The line of `name` that is reached without a further decision: the nearest below `line`, since
 * the compiler moves code down, or else the first other. It is 0 if there is only a return. */
static uint32_t next_line(struct listing *listing, size_t at, const char *name, uint32_t line)
{
    uint32_t best = line;
    bool does_more = false;
    for (size_t steps = 0; steps < MAX_STEPS && at < listing->graph.instructions.count; steps++) {
        const struct counted_instruction *instruction = &listing->graph.instructions.items[at];
        struct flow flow = instruction->flow;
        uint32_t found = listing_line_in(listing, at, name);
        if (found && found != line && found != NOT_IN_FUNCTION) {
            does_more |= (best != line && found != best) || flow.kind == FLOW_CALL;
            best = best == line || (found > line && (found < best || best < line)) ? found : best;
        }
        if (flow.kind == FLOW_RETURN)
            return does_more ? best : 0;
        if (flow.kind == FLOW_CONDITIONAL)
            return found == NOT_IN_FUNCTION && best == line ? 0 : best;
        at = flow.kind == FLOW_JUMP ? target_of(listing, flow) : at + 1;
        if (does_more && at < listing->graph.instructions.count && listing->blocks.items[at] == at)
            break;
    }
    return best;
}

/* Both counts are upper bounds, so the lesser is the better. False if neither is known. */
static bool split_count(const struct tallied_block *blocks, const size_t next[2], uint64_t all,
                        uint64_t counts[2])
{
    for (int may_subtract = 0; may_subtract < 2; may_subtract++) {
        for (size_t way = 0; way < 2; way++)
            counts[way] = entries_by_branch(&blocks[next[way]], all, may_subtract);
        size_t rarer = counts[1] < counts[0];
        if (counts[rarer] == UNKNOWN_COUNT || counts[rarer] - MIN(counts[rarer], all) > all / NOISE)
            continue;
        counts[rarer] = MIN(counts[rarer], all);
        counts[!rarer] = all - counts[rarer];
        return true;
    }
    return false;
}

static void add_branch(struct branch_probabilities *probabilities, struct listing *listing,
                       const struct tallied_block *blocks, size_t at)
{
    const struct counted_instruction *branch = &listing->graph.instructions.items[at];
    uint64_t all = blocks[listing->blocks.items[at]].count, counts[2];
    if (!all || all == UNKNOWN_COUNT)
        return;
    struct source_place place = layout_place(&listing->layout, branch->elf_address);
    const char *name = listing->layout.frames.items[place.frame].name;
    uint32_t function = find_profile_name(probabilities->tree.profile, name);
    if (!place.line || function == NO_NAME)
        return;
    const size_t next[] = {at + 1, target_of(listing, branch->flow)};
    if (!split_count(blocks, next, all, counts)) {
        vector_push(&probabilities->ways, {function, place.line, TO_UNKNOWN, all});
        return;
    }
    for (size_t way = 0; way < 2; way++) {
        uint32_t to_line = next_line(listing, next[way], name, place.line);
        if (to_line != place.line)
            vector_push(&probabilities->ways, {function, place.line, to_line, counts[way]});
    }
}

void branch_probabilities_add(struct branch_probabilities *probabilities, struct listing *listing,
                              const uint32_t *names)
{
    auto_free const struct tree_node **nodes = find_nodes(probabilities, listing, names);
    auto_free struct tallied_block *blocks =
        memory_new(listing->graph.instructions.count + 1, sizeof *blocks);
    count_blocks(listing, nodes, blocks);
    connect_blocks(listing, blocks);
    for (size_t i = 0; i < listing->graph.instructions.count; i++)
        if (listing->graph.instructions.items[i].flow.kind == FLOW_CONDITIONAL)
            add_branch(probabilities, listing, blocks, i);
}

static int compare_ways(const void *left, const void *right)
{
    const struct way *a = left, *b = right;
    if (a->function != b->function)
        return ORDER(a->function, b->function);
    return a->line != b->line ? ORDER(a->line, b->line) : ORDER(a->to_line, b->to_line);
}

/* A line keeps its ways if it has several, and few of its branches are unknown. */
static void drop_unsure_lines(way_list *ways)
{
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < ways->count; first = end) {
        const struct way *all = ways->items;
        uint64_t sum = 0;
        for (; end < ways->count && all[end].function == all[first].function &&
               all[end].line == all[first].line;
             end++)
            sum = saturating_add(sum, all[end].count);
        bool has_unknown = all[end - 1].to_line == TO_UNKNOWN;
        size_t known = end - first - has_unknown;
        if (known < 2 || !sum || (has_unknown && all[end - 1].count > sum / NOISE))
            continue;
        memmove(ways->items + kept, all + first, known * sizeof *all);
        kept += known;
    }
    ways->count = kept;
}

static void join_ways(struct way *sum, const struct way *more)
{
    sum->count = saturating_add(sum->count, more->count);
}

void branch_probabilities_finish(struct branch_probabilities *probabilities)
{
    tree_free(&probabilities->tree);
    probabilities->tree = (struct tree){0};
    vector_sort_and_join(&probabilities->ways, compare_ways, join_ways);
    drop_unsure_lines(&probabilities->ways);
}
