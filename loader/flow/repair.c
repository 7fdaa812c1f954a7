#include "loader/flow/repair.h"

#include "base/number.h"
#include "loader/flow/jump_tables.h"
#include "loader/flow/likelihood.h"
#include "loader/flow/observations.h"

enum {
    TIMER_SCALE = 256, /* so that one sample on a long path gives each of its blocks a count */
    ENOUGH_BRANCHES = 1000000,
};

/* Sums of counts stay far within 63 bits. */
#define MOST_TIMER_SAMPLES (UINT64_C(1) << 34)

struct repaired_function {
    const struct function *function;
    bool is_repaired;
};

struct entry {
    uint64_t elf_address;
    uint64_t count, calls; /* by its own flow, and by that of its callers */
};

struct repair {
    bool is_timer;
    uint64_t scale;
    struct graph graph;
    struct network network;
    struct table functions, entries;
    struct table ranges, branches; /* the result */
};

static uint64_t sum_of(const struct pair_list *pairs)
{
    uint64_t sum = 0;
    vector_for_each (entry, pairs)
        sum = saturating_add(sum, entry->count);
    return sum;
}

bool repair_helps(const struct flat_counts *flat)
{
    uint64_t ranges = sum_of(&flat->ranges);
    return are_timer_samples(flat->ranges, flat->branches.count)
               ? ranges < MOST_TIMER_SAMPLES
               : MAX(ranges, sum_of(&flat->branches)) < ENOUGH_BRANCHES;
}

static void solve(struct repair *repair)
{
    double scale = (double)repair->scale;
    (repair->is_timer ? observe_timer_samples : observe_traces)(&repair->graph, &repair->network);
    SCOPED(likelihood_free) struct likelihood likelihood = likelihood_new(&repair->network);
    likelihood_estimate(&likelihood, scale);
    if (repair->is_timer) {
        discount_stalls(&repair->graph, &repair->network, scale);
        likelihood_estimate(&likelihood, scale);
    }
    network_conserve(&repair->network);
}

static struct entry *entry_at(struct repair *repair, uint64_t elf_address)
{
    return table_insert(&repair->entries, &elf_address, NULL);
}

static void add_call(struct repair *repair, struct address_pair branch, uint64_t count)
{
    counts_bump(&repair->branches, branch.from, branch.to, count);
    entry_at(repair, branch.to)->calls += count;
}

/* A call, a return or a tail call goes where the samples saw it go, in their proportions. */
static void add_departures(struct repair *repair, uint32_t block, uint64_t count, uint64_t seen)
{
    const struct graph *graph = &repair->graph;
    const struct counted_instruction *last = graph_last(graph, block);
    if (!seen) {
        if (last->flow.target)
            add_call(repair, (struct address_pair){last->elf_address, last->flow.target}, count);
        return;
    }
    bool may_stay = last->flow.kind == FLOW_JUMP || last->flow.kind == FLOW_CONDITIONAL;
    struct pair_list branches = graph_branches(graph, block);
    vector_for_each (branch, &branches)
        if (!may_stay || instruction_at(&graph->instructions, branch->pair.to) == NO_INSTRUCTION)
            add_call(repair, branch->pair, MAX(1, share_of(count, branch->count, seen)));
}

/* Also sets `onward`, by vertex, to the count that runs on into the next block. */
static void add_branches(struct repair *repair, uint64_t *onward)
{
    const struct graph *graph = &repair->graph;
    for (size_t i = 0; i < graph->edges.count; i++) {
        const struct edge *edge = &graph->edges.items[i];
        uint64_t count = (uint64_t)repair->network.arcs.items[graph->vertices.count + i].count;
        if (!count)
            continue;
        if (edge->kind == EDGE_START)
            entry_at(repair, graph_first(graph, edge->to)->elf_address)->count = count;
        else if (edge->kind == EDGE_NEXT && graph_last(graph, edge->from)->flow.kind != FLOW_CALL)
            onward[edge->from] = count;
        else if (edge->kind == EDGE_BRANCH && edge->to == GRAPH_EXIT)
            add_departures(repair, edge->from, count, edge->seen);
        else if (edge->kind == EDGE_BRANCH)
            counts_bump(&repair->branches, graph_last(graph, edge->from)->elf_address,
                        graph_first(graph, edge->to)->elf_address, count);
    }
    for (uint32_t block = GRAPH_FIRST_BLOCK; block < graph->vertices.count; block++) {
        uint64_t count = (uint64_t)repair->network.arcs.items[block].count;
        enum flow_kind kind = graph_last(graph, block)->flow.kind;
        if (!count || (kind != FLOW_CALL && kind != FLOW_RETURN))
            continue;
        struct pair_list seen = graph_branches(graph, block);
        add_departures(repair, block, count, sum_of(&seen));
    }
}

/* As in a trace, ranges run from where a branch arrives to where one leaves. */
static void add_ranges(struct repair *repair, const uint64_t *onward)
{
    const struct graph *graph = &repair->graph;
    SCOPED(vector_free) coverage open = {0};
    uint64_t running = 0;
    for (uint32_t block = GRAPH_FIRST_BLOCK; block < graph->vertices.count; block++) {
        uint64_t count = MAX((uint64_t)repair->network.arcs.items[block].count, running);
        if (count > running)
            vector_push(&open, {graph_first(graph, block)->elf_address, count - running});
        running = MIN(count, onward[block]);
        for (uint64_t ending = count - running; ending && open.count;) {
            struct coverage_step *latest = &open.items[open.count - 1];
            uint64_t part = MIN(ending, latest->count);
            counts_bump(&repair->ranges, latest->elf_address, graph_last(graph, block)->elf_address,
                        part);
            ending -= part;
            latest->count -= part;
            open.count -= !latest->count;
        }
    }
}

/* Traces that missed no block gain nothing from being evened out. */
static bool fills_a_gap(const struct repair *repair)
{
    for (size_t block = GRAPH_FIRST_BLOCK; block < repair->graph.vertices.count; block++)
        if (repair->network.arcs.items[block].count && repair->network.arcs.items[block].seen == 0)
            return true;
    return false;
}

static bool repair_function(struct repair *repair, const struct function *function)
{
    if (!function || !graph_read(&repair->graph, function))
        return false;
    solve(repair);
    if (!repair->is_timer && !fills_a_gap(repair))
        return false;
    auto_free uint64_t *onward = memory_new(repair->graph.vertices.count, sizeof *onward);
    add_branches(repair, onward);
    add_ranges(repair, onward);
    return true;
}

/* Returns whether the function is repaired, by this call or an earlier one. */
static bool repair_once(struct repair *repair, const struct function *function)
{
    bool added;
    struct repaired_function *known = table_insert(&repair->functions, &function, &added);
    if (added)
        known->is_repaired = repair_function(repair, function);
    return known->is_repaired;
}

static bool is_repaired(const struct repair *repair, const struct function *function)
{
    const struct repaired_function *known = table_find(&repair->functions, &function);
    return known && known->is_repaired;
}

/* Entries that no known call explains came through pointers, or from code without samples. */
static void add_unknown_callers(struct repair *repair)
{
    table_for_each (const struct entry, entry, &repair->entries)
        if (entry->count > entry->calls)
            counts_bump(&repair->branches, COUNTS_OUTSIDE, entry->elf_address,
                        entry->count - entry->calls);
}

static void replace(struct pair_list *list, struct table *pairs)
{
    free(list->items);
    *list = (struct pair_list){counts_sorted(pairs), pairs->count};
    table_free(pairs);
}

void repair_flow(struct symbolizer *symbolizer, struct flat_counts *flat)
{
    bool is_timer = are_timer_samples(flat->ranges, flat->branches.count);
    struct repair repair = {is_timer,
                            is_timer ? TIMER_SCALE : 1,
                            graph_new(symbolizer, flat),
                            .functions = TABLE_OF(struct repaired_function, function),
                            .entries = TABLE_OF(struct entry, elf_address),
                            .ranges = TABLE_OF(struct pair_count, pair),
                            .branches = TABLE_OF(struct pair_count, pair)};
    struct functions *functions = &symbolizer->functions;
    vector_for_each (range, &flat->ranges)
        if (!repair_once(&repair, function_at(functions, range->pair.from, NULL)))
            counts_bump(&repair.ranges, range->pair.from, range->pair.to,
                        range->count * repair.scale);
    vector_for_each (branch, &flat->branches)
        if (!is_repaired(&repair, function_at(functions, branch->pair.from, NULL)))
            add_call(&repair, branch->pair, branch->count);
    add_unknown_callers(&repair);
    graph_free(&repair.graph);
    vector_free(&repair.network.arcs);
    table_free(&repair.functions);
    table_free(&repair.entries);
    replace(&flat->ranges, &repair.ranges);
    replace(&flat->branches, &repair.branches);
}
