#include "loader/promoted_calls.h"

#include "base/number.h"
#include "loader/selection.h"

struct known_line {
    uint32_t line;
};

static uint32_t line_of(struct tally *tally, const struct counted_instruction *instruction)
{
    return tally_line(tally, layout_place(&tally->layout, instruction->elf_address));
}

struct promoted_calls promoted_calls_new(struct symbolizer *symbolizer, struct tally *tally,
                                         const struct graph *graph)
{
    return (struct promoted_calls){
        symbolizer, tally, {graph}, TABLE_OF(struct profile_target, key)};
}

void promoted_calls_free(struct promoted_calls *calls)
{
    guard_reader_free(&calls->guards);
    table_free(&calls->hits);
}

static struct table lines_of_indirect_calls(const struct promoted_calls *calls)
{
    const struct graph *graph = calls->guards.graph;
    struct table lines = TABLE_OF(struct known_line, line);
    for (uint32_t block = GRAPH_FIRST_BLOCK; block < graph->vertices.count; block++) {
        const struct counted_instruction *last = graph_last(graph, block);
        if (!flow_is_indirect(calls->symbolizer, last->flow) ||
            graph->vertices.items[block].is_switch)
            continue;
        uint32_t line = line_of(calls->tally, last);
        if (line != TALLY_NO_LINE)
            table_insert(&lines, &line, NULL);
    }
    return lines;
}

/* A guard is on the line of the indirect call, which remains for other targets. */
void promoted_calls_find(struct promoted_calls *calls, struct function *function,
                         struct share share)
{
    const struct graph *graph = calls->guards.graph;
    SCOPED(table_free) struct table lines = lines_of_indirect_calls(calls);
    for (uint32_t block = GRAPH_FIRST_BLOCK; lines.count && block < graph->vertices.count;
         block++) {
        const struct counted_instruction *last = graph_last(graph, block);
        if (last->flow.kind != FLOW_CONDITIONAL || !last->count)
            continue;
        uint32_t line = line_of(calls->tally, last);
        if (!table_find(&lines, &line))
            continue;
        struct guard guard = guard_of(&calls->guards, block);
        struct function *target =
            guard.hits ? function_entered(calls->symbolizer, guard.target, false) : NULL;
        const char *name =
            target ? symbol_map_target_name(&calls->symbolizer->map, function, target) : NULL;
        if (!name)
            continue;
        struct target_key key = {line, profile_name(calls->tally->profile, name)};
        struct profile_target *sum = table_insert(&calls->hits, &key, NULL);
        sum->count =
            saturating_add(sum->count, count_times(guard.hits, share_at(share, last->elf_address)));
    }
}

/* An inlinee that ran for every call has a total of at least their number. */
void promoted_calls_complete(const struct promoted_calls *calls)
{
    struct profile *profile = calls->tally->profile;
    table_for_each (const struct profile_target, call, &calls->hits) {
        struct line_key line = profile_line_at(profile, call->key.line)->key;
        const struct profile_node *inlinee = table_find(
            &profile->nodes, &(struct node_key){line.node, call->key.name, line.location});
        const struct profile_target *listed = table_find(&profile->targets, &call->key);
        uint64_t seen = saturating_add(inlinee ? inlinee->total : 0, listed ? listed->count : 0);
        if (seen < call->count / 2)
            profile_add_target(profile, call->key.line, call->key.name, call->count - seen);
    }
}
