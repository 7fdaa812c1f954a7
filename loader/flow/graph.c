#include "loader/flow/graph.h"

#include "base/number.h"
#include "base/search.h"
#include "elf/kernel.h"
#include "loader/flow/jump_tables.h"

/* A function that never returns is short, so the search for a way out of one can be. */
enum { LONGEST_SEARCH_BYTES = 1024 };

struct callee {
    uint64_t elf_address;
    bool may_return;
};

struct builder {
    struct graph *graph;
    struct jump_tables tables;
    uint32_t *last_branch; /* by vertex: the position of the latest such edge to it, or 0 */
};

struct graph graph_new(const struct symbolizer *symbolizer, const struct flat_counts *flat)
{
    return (struct graph){{symbolizer->binary, symbolizer->image},
                          &symbolizer->symbols,
                          &flat->branches,
                          coverage_of(&flat->ranges),
                          TABLE_OF(struct callee, elf_address)};
}

void graph_free(struct graph *graph)
{
    vector_free(&graph->steps);
    table_free(&graph->callees);
    vector_free(&graph->instructions);
    vector_free(&graph->vertex_of);
    vector_free(&graph->vertices);
    vector_free(&graph->edges);
}

static int compare_parts(const void *left, const void *right)
{
    const struct address_range *a = left, *b = right;
    return ORDER(a->low, b->low);
}

static void decode(struct graph *graph, const struct function *function)
{
    SCOPED(vector_free) address_ranges parts = {0};
    vector_for_each (part, &function->ranges)
        vector_push(&parts, *part);
    vector_sort(&parts, compare_parts);
    SCOPED(vector_free) instruction_list more = {0};
    uint64_t end = 0;
    graph->instructions.count = 0;
    vector_for_each (part, &parts) {
        if (part->low < end)
            continue;
        end = part->high;
        coverage_decode(&graph->steps, &graph->code, *part, &more);
        vector_for_each (instruction, &more)
            vector_push(&graph->instructions, *instruction);
    }
}

static bool has_way_out(const struct code *code, const struct elf_symbol *symbol)
{
    for (uint64_t offset = 0; offset < symbol->size;) {
        struct flow flow = code_flow(code, symbol->elf_address + offset);
        offset += flow.length;
        if (flow.kind == FLOW_RETURN || flow.kind == FLOW_INVALID ||
            ((flow.kind == FLOW_JUMP || flow.kind == FLOW_CONDITIONAL) &&
             flow.target - symbol->elf_address >= symbol->size))
            return true;
    }
    return false;
}

/* A function in another file is taken to return. */
static bool may_return(struct graph *graph, uint64_t elf_address)
{
    bool added;
    struct callee *callee = table_insert(&graph->callees, &elf_address, &added);
    if (added) {
        const struct elf_symbol *symbol = elf_symbols_before(graph->symbols, elf_address, NULL);
        callee->may_return = !symbol || symbol->elf_address != elf_address || !symbol->size ||
                             symbol->size > LONGEST_SEARCH_BYTES ||
                             has_way_out(&graph->code, symbol);
    }
    return callee->may_return;
}

/* Whether the instruction after this one is the function's, and follows without a gap. */
static bool has_next(const struct graph *graph, const struct counted_instruction *instruction)
{
    return instruction + 1 < graph->instructions.items + graph->instructions.count &&
           instruction[1].elf_address == instruction->elf_address + instruction->flow.length;
}

static struct pair_list seen_from(const struct graph *graph, uint64_t elf_address)
{
    const struct pair_list *all = graph->branches;
    size_t first = first_from(all->items, all->count, pair.from, elf_address);
    size_t end = count_up_to(all->items, all->count, pair.from, elf_address);
    return (struct pair_list){end > first ? all->items + first : NULL, end - first};
}

struct pair_list graph_branches(const struct graph *graph, uint32_t block)
{
    return seen_from(graph, graph_last(graph, block)->elf_address);
}

uint64_t graph_taken(const struct graph *graph, uint32_t block)
{
    struct pair_list branches = graph_branches(graph, block);
    uint64_t taken = 0;
    vector_for_each (branch, &branches)
        taken = saturating_add(taken, branch->count);
    return taken;
}

/* The kernel turns no-ops into jumps and calls as it runs; see counts/kernel.h. */
static void note_rewritten(struct graph *graph)
{
    vector_for_each (instruction, &graph->instructions) {
        struct pair_list seen = seen_from(graph, instruction->elf_address);
        if (instruction->flow.kind != FLOW_PLAIN || !seen.items)
            continue;
        uint64_t target = seen.items[0].pair.to;
        bool stays = instruction_at(&graph->instructions, target) != NO_INSTRUCTION;
        instruction->flow =
            (struct flow){stays ? FLOW_CONDITIONAL : FLOW_CALL, instruction->flow.length, target};
    }
}

static void mark_start(struct graph *graph, uint32_t position)
{
    if (position != NO_INSTRUCTION)
        graph->vertex_of.items[position] = true;
}

static void mark_targets(struct graph *graph, const struct counted_instruction *jump)
{
    mark_start(graph, instruction_at(&graph->instructions, jump->flow.target));
    struct pair_list seen = seen_from(graph, jump->elf_address);
    vector_for_each (branch, &seen)
        if (branch->pair.to != jump->flow.target)
            mark_start(graph, instruction_at(&graph->instructions, branch->pair.to));
}

/* Padding after a branch is a block of its own, since what follows it may be reached alone. */
static void find_blocks(struct builder *builder)
{
    struct graph *graph = builder->graph;
    uint32_t count = (uint32_t)graph->instructions.count;
    vector_reserve(&graph->vertex_of, count + 1);
    memset(graph->vertex_of.items, 0, (count + 1) * sizeof *graph->vertex_of.items);
    mark_start(graph, graph->entry);
    vector_for_each (target, &builder->tables.targets)
        mark_start(graph, *target);
    bool has_ended = true, is_in_padding = false;
    for (uint32_t i = 0; i < count; i++) {
        const struct counted_instruction *instruction = &graph->instructions.items[i];
        struct flow flow = instruction->flow;
        if (has_ended || (is_in_padding && flow.work != WORK_PADDING))
            mark_start(graph, i);
        is_in_padding = (has_ended || is_in_padding) && flow.work == WORK_PADDING;
        has_ended =
            flow.kind != FLOW_PLAIN || flow.work == WORK_TRAP || !has_next(graph, instruction);
        if (flow.kind == FLOW_JUMP || flow.kind == FLOW_CONDITIONAL)
            mark_targets(graph, instruction);
    }
    for (graph->vertices.count = 0; graph->vertices.count < GRAPH_FIRST_BLOCK;)
        vector_push(&graph->vertices, {0});
    for (uint32_t i = 0; i < count; i++) {
        if (graph->vertex_of.items[i])
            vector_push(&graph->vertices, {i});
        graph->vertex_of.items[i] = (uint32_t)graph->vertices.count - 1;
        graph->vertices.items[graph->vertices.count - 1].end = i + 1;
    }
}

static void add_edge(struct graph *graph, uint32_t from, uint32_t to, enum edge_kind kind)
{
    vector_push(&graph->edges, {from, to, kind});
}

/* A block has one branch to each target, and one to the exit for all outside the function. */
static struct edge *add_branch(struct builder *builder, uint32_t from, uint32_t position)
{
    struct graph *graph = builder->graph;
    uint32_t to = position == NO_INSTRUCTION ? GRAPH_EXIT : graph->vertex_of.items[position];
    if (graph->edges.items[builder->last_branch[to]].from != from) {
        builder->last_branch[to] = (uint32_t)graph->edges.count;
        add_edge(graph, from, to, from == GRAPH_ANYWHERE ? EDGE_UNSEEN : EDGE_BRANCH);
    }
    return &graph->edges.items[builder->last_branch[to]];
}

static void add_table(struct builder *builder, uint32_t from, const struct jump_table *table)
{
    for (size_t i = table->first; i < table->end; i++)
        add_branch(builder, from, builder->tables.targets.items[i]);
}

/* Returns whether the jump's own block names its table. Other jumps may use any. */
static bool add_indirect_jump(struct builder *builder, uint32_t block)
{
    struct graph *graph = builder->graph;
    for (struct block rest = graph->vertices.items[block]; rest.end-- > rest.first;) {
        struct jump_table *table =
            jump_table_at(&builder->tables, graph->instructions.items[rest.end].flow.table);
        if (table && !table->is_claimed) {
            table->is_claimed = graph->vertices.items[block].is_switch = true;
            add_table(builder, block, table);
            return true;
        }
    }
    add_edge(graph, block, GRAPH_ANYWHERE, EDGE_UNSEEN);
    return false;
}

/* Returns whether all of its targets are known. */
static bool add_jump(struct builder *builder, uint32_t block)
{
    const instruction_list *instructions = &builder->graph->instructions;
    struct pair_list seen = graph_branches(builder->graph, block);
    vector_for_each (branch, &seen)
        add_branch(builder, block, instruction_at(instructions, branch->pair.to))->seen +=
            branch->count;
    uint64_t target = graph_last(builder->graph, block)->flow.target;
    if (!target)
        return add_indirect_jump(builder, block);
    add_branch(builder, block, instruction_at(instructions, target));
    return true;
}

static void add_next(struct graph *graph, uint32_t block)
{
    const struct counted_instruction *last = graph_last(graph, block);
    bool goes_on = has_next(graph, last) && last->flow.work != WORK_TRAP &&
                   (last->flow.kind != FLOW_CALL || may_return(graph, last->flow.target));
    add_edge(graph, block, goes_on ? block + 1 : GRAPH_EXIT, goes_on ? EDGE_NEXT : EDGE_UNLIKELY);
}

/* A table that no jump's block names was loaded earlier, for one of the other jumps. */
static void add_loose_jumps(struct builder *builder)
{
    bool has_loose_table = false;
    vector_for_each (table, &builder->tables.tables) {
        add_table(builder, GRAPH_ANYWHERE, table);
        has_loose_table |= !table->is_claimed && table->first < table->end;
    }
    vector_for_each (edge, &builder->graph->edges)
        if (edge->to == GRAPH_ANYWHERE)
            builder->graph->vertices.items[edge->from].is_switch = has_loose_table;
}

static void find_edges(struct builder *builder)
{
    struct graph *graph = builder->graph;
    graph->edges.count = 0;
    add_edge(graph, GRAPH_EXIT, GRAPH_ENTRY, EDGE_UNSEEN);
    add_edge(graph, GRAPH_ENTRY, graph->vertex_of.items[graph->entry], EDGE_START);
    add_edge(graph, GRAPH_ENTRY, GRAPH_ANYWHERE, EDGE_UNLIKELY);
    bool knows_all_jumps = true;
    for (uint32_t block = GRAPH_FIRST_BLOCK; block < graph->vertices.count; block++) {
        struct flow flow = graph_last(graph, block)->flow;
        if (flow.kind == FLOW_RETURN)
            add_edge(graph, block, GRAPH_EXIT, EDGE_UNSEEN);
        else if (flow.kind != FLOW_JUMP)
            add_next(graph, block);
        if (flow.kind == FLOW_JUMP || flow.kind == FLOW_CONDITIONAL)
            knows_all_jumps &= add_jump(builder, block);
    }
    add_edge(graph, GRAPH_ANYWHERE, GRAPH_EXIT, EDGE_UNSEEN);
    if (!knows_all_jumps)
        add_loose_jumps(builder);
}

/* A search along the edges or against them. Lists hold an edge's position plus one. */
struct walk {
    const struct graph *graph;
    bool goes_backward;
    uint32_t *first_edge, *next_edge, *stack;
    bool *is_reached;
};

static struct walk walk_new(const struct graph *graph, bool goes_backward)
{
    struct walk walk = {graph,
                        goes_backward,
                        memory_new(graph->vertices.count, sizeof *walk.first_edge),
                        memory_new(graph->edges.count, sizeof *walk.next_edge),
                        memory_new(graph->vertices.count, sizeof *walk.stack),
                        memory_new(graph->vertices.count, sizeof *walk.is_reached)};
    for (uint32_t i = 0; i < graph->edges.count; i++) {
        const struct edge *edge = &graph->edges.items[i];
        uint32_t *first = &walk.first_edge[goes_backward ? edge->to : edge->from];
        walk.next_edge[i] = *first;
        *first = i + 1;
    }
    return walk;
}

static void walk_free(struct walk *walk)
{
    free(walk->first_edge);
    free(walk->next_edge);
    free(walk->stack);
    free(walk->is_reached);
}

static void walk_from(struct walk *walk, uint32_t start)
{
    size_t depth = 0;
    walk->is_reached[walk->stack[depth++] = start] = true;
    while (depth) {
        for (uint32_t i = walk->first_edge[walk->stack[--depth]]; i; i = walk->next_edge[i - 1]) {
            const struct edge *edge = &walk->graph->edges.items[i - 1];
            uint32_t vertex = walk->goes_backward ? edge->from : edge->to;
            if (walk->is_reached[vertex])
                continue;
            walk->is_reached[walk->stack[depth++] = vertex] = true;
            if (!walk->goes_backward)
                walk->graph->vertices.items[vertex].predecessor = edge->from;
        }
    }
}

/* Landing pads and the cases of tables that were not found get a way in, and endless loops a way
 * out. */
static void close_graph(struct graph *graph)
{
    SCOPED(walk_free) struct walk forward = walk_new(graph, false);
    walk_from(&forward, GRAPH_ENTRY);
    for (uint32_t block = GRAPH_FIRST_BLOCK; block < graph->vertices.count; block++) {
        struct flow first = graph_first(graph, block)->flow;
        if (forward.is_reached[block] || first.work == WORK_PADDING || first.work == WORK_TRAP)
            continue;
        add_edge(graph, GRAPH_ANYWHERE, block, EDGE_UNSEEN);
        walk_from(&forward, block);
    }
    size_t kept = 0;
    vector_for_each (edge, &graph->edges)
        if (forward.is_reached[edge->from])
            graph->edges.items[kept++] = *edge;
    graph->edges.count = kept;

    SCOPED(walk_free) struct walk backward = walk_new(graph, true);
    walk_from(&backward, GRAPH_EXIT);
    for (uint32_t block = (uint32_t)graph->vertices.count; block-- > GRAPH_FIRST_BLOCK;) {
        if (backward.is_reached[block] || !forward.is_reached[block])
            continue;
        add_edge(graph, block, GRAPH_EXIT, EDGE_UNLIKELY);
        walk_from(&backward, block);
    }
}

bool graph_read(struct graph *graph, const struct function *function)
{
    decode(graph, function);
    if (is_kernel_file(graph->code.binary))
        note_rewritten(graph);
    graph->entry = instruction_at(&graph->instructions, function->ranges.items[0].low);
    if (graph->entry == NO_INSTRUCTION)
        return false;
    struct builder builder = {graph, jump_tables_of(&graph->code, &graph->instructions)};
    find_blocks(&builder);
    builder.last_branch = memory_new(graph->vertices.count, sizeof *builder.last_branch);
    find_edges(&builder);
    close_graph(graph);
    free(builder.last_branch);
    jump_tables_free(&builder.tables);
    return true;
}
