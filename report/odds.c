#include "report/odds.h"

#include "base/number.h"
#include "report/spelling.h"

#define UNKNOWN_COUNT UINT64_MAX
#define NO_NODE UINT32_MAX

/* How far to look for the next line after a branch. */
enum { MAX_STEPS = 64 };

struct step {
    uint32_t ways_in;
    bool starts_block;
    uint32_t block; /* its first instruction */
    uint64_t count; /* of the block, in its first instruction */
};

struct odds odds_new(const struct profile *profile)
{
    struct odds odds = {profile, memory_new(profile->names.strings.count + 1, sizeof(uint32_t))};
    /* A profile may have nested a function that this build did not inline. */
    table_for_each (const struct profile_node, node, &profile->nodes) {
        uint32_t *best = &odds.node_of[node->key.name];
        const struct profile_node *other = *best ? profile_node_at(profile, *best - 1) : NULL;
        bool other_is_whole = other && other->key.parent == PROFILE_NO_PARENT;
        if (node->total && !other_is_whole &&
            (!other || node->key.parent == PROFILE_NO_PARENT || node->total > other->total))
            *best = (uint32_t)(node - profile_node_at(profile, 0)) + 1;
    }
    return odds;
}

void odds_free(struct odds *odds)
{
    free(odds->node_of);
    vector_free(&odds->ways);
}

static uint32_t find_inlinee(const struct profile *profile, struct node_key key, uint64_t checksum)
{
    const struct profile_node *node = table_find(&profile->nodes, &key);
    key.version = checksum;
    node = node ? node : table_find(&profile->nodes, &key);
    return node ? (uint32_t)(node - profile_node_at(profile, 0)) : NO_NODE;
}

/* By frame. The caller frees it. */
static uint32_t *find_nodes(const struct odds *odds, const struct listing *listing,
                            const uint32_t *names)
{
    uint32_t *nodes = memory_new(listing->frames.count + 1, sizeof *nodes);
    for (size_t i = 0; i < listing->frames.count; i++) {
        const struct listed_frame *frame = &listing->frames.items[i];
        if (frame->parent == PROFILE_NO_PARENT)
            nodes[i] = names[i] == NO_NAME ? NO_NODE : odds->node_of[names[i]] - 1;
        else if (nodes[frame->parent] == NO_NODE)
            nodes[i] = NO_NODE;
        else
            nodes[i] = find_inlinee(odds->profile,
                                    (struct node_key){nodes[frame->parent], names[i], frame->site},
                                    frame->checksum);
    }
    return nodes;
}

/* By instruction, with one more at the end. The caller frees it. */
static struct step *find_blocks(const struct listing *listing)
{
    size_t count = listing->instructions.count;
    struct step *steps = memory_new(count + 1, sizeof *steps);
    steps[0].ways_in = 1;
    for (size_t i = 0; i < count; i++) {
        struct flow flow = listing->instructions.items[i].flow;
        bool jumps = flow.kind == FLOW_CONDITIONAL || flow.kind == FLOW_JUMP;
        steps[i + 1].ways_in += flow.kind != FLOW_JUMP && flow.kind != FLOW_RETURN;
        steps[i + 1].starts_block |= jumps || flow.kind == FLOW_RETURN;
        if (jumps) {
            struct step *target = &steps[listing_find(listing, flow.target)];
            target->ways_in++;
            target->starts_block = true;
        }
    }
    for (uint32_t i = 0; i <= count; i++) {
        steps[i].block = steps[i].starts_block || !i ? i : steps[i - 1].block;
        steps[i].count = UNKNOWN_COUNT;
    }
    return steps;
}

/* A location has the count of the hottest block that it is in, so the least is the nearest. */
static void count_blocks(const struct odds *odds, const struct listing *listing,
                         const uint32_t *nodes, struct step *steps)
{
    vector_for_each (mark, &listing->marks) {
        const struct profile_line *line = table_find(
            &odds->profile->lines, &(struct line_key){nodes[mark->frame], mark->location});
        struct step *block = &steps[steps[mark->instruction].block];
        if (line)
            block->count = MIN(block->count, line->count);
    }
}

/* The first line of `name`, other than `line`, that is reached without a further decision. */
static uint32_t next_line(struct listing *listing, size_t at, const char *name, uint32_t line)
{
    for (size_t steps = 0; steps < MAX_STEPS && at < listing->instructions.count; steps++) {
        const struct counted_instruction *instruction = &listing->instructions.items[at];
        uint32_t found = listing_line_in(listing, at, name);
        if (found && found != line)
            return found;
        if (instruction->flow.kind == FLOW_CONDITIONAL)
            return found || !layout_place(&listing->layout, instruction->elf_address).line ? line
                                                                                           : 0;
        if (instruction->flow.kind == FLOW_RETURN)
            return 0;
        at = instruction->flow.kind == FLOW_JUMP ? listing_find(listing, instruction->flow.target)
                                                 : at + 1;
    }
    return line;
}

static void add_branch(struct odds *odds, struct listing *listing, const struct step *steps,
                       size_t at)
{
    const struct counted_instruction *branch = &listing->instructions.items[at];
    const size_t next[] = {at + 1, listing_find(listing, branch->flow.target)};
    uint64_t all = steps[steps[at].block].count, counts[2];
    for (size_t way = 0; way < 2; way++)
        counts[way] = steps[next[way]].ways_in == 1 ? steps[next[way]].count : UNKNOWN_COUNT;
    size_t rarer = counts[1] < counts[0];
    if (!all || all == UNKNOWN_COUNT || counts[rarer] > all)
        return;
    counts[!rarer] = all - counts[rarer];

    struct source_place place = layout_place(&listing->layout, branch->elf_address);
    const char *name = listing->layout.frames.items[place.frame].name;
    uint32_t function = spelling_find(odds->profile, name);
    for (size_t way = 0; way < 2 && place.line && function != NO_NAME; way++) {
        uint32_t to_line = next_line(listing, next[way], name, place.line);
        if (to_line != place.line)
            vector_push(&odds->ways, {function, place.line, to_line, counts[way]});
    }
}

void odds_add(struct odds *odds, struct listing *listing, const uint32_t *names)
{
    auto_free uint32_t *nodes = find_nodes(odds, listing, names);
    auto_free struct step *steps = find_blocks(listing);
    count_blocks(odds, listing, nodes, steps);
    for (size_t i = 0; i < listing->instructions.count; i++)
        if (listing->instructions.items[i].flow.kind == FLOW_CONDITIONAL)
            add_branch(odds, listing, steps, i);
}

static int compare_ways(const void *left, const void *right)
{
    const struct way *a = left, *b = right;
    if (a->function != b->function)
        return ORDER(a->function, b->function);
    return a->line != b->line ? ORDER(a->line, b->line) : ORDER(a->to_line, b->to_line);
}

void odds_finish(struct odds *odds)
{
    vector_sort(&odds->ways, compare_ways);
    struct way *kept = odds->ways.items;
    size_t count = 0;
    vector_for_each (way, &odds->ways) {
        if (count && !compare_ways(&kept[count - 1], way))
            kept[count - 1].count = saturating_add(kept[count - 1].count, way->count);
        else
            kept[count++] = *way;
    }
    odds->ways.count = count;
}
