/* One function's control-flow graph, from its machine code. A call ends its block. A fake edge from
 * the exit to the entry closes the graph, and every edge lies on a cycle. */
#pragma once

#include "loader/coverage.h"
#include "symbolmap/symbolizer.h"

/* Vertices are these, and then the blocks by address. */
enum {
    GRAPH_ENTRY,
    GRAPH_EXIT,
    GRAPH_ANYWHERE, /* joins the jumps and the blocks whose other ends are not known */
    GRAPH_FIRST_BLOCK,
};

/* Positions among the instructions. `end` is the first past it. */
struct block {
    uint32_t first, end;
    uint32_t predecessor; /* on one path from the entry; that is a real one, if there is any */
    bool is_switch; /* it ends with a jump through one of the function's tables, or seems to */
};

enum edge_kind {
    EDGE_NEXT,     /* falls through, or is the return from a call */
    EDGE_BRANCH,   /* is taken, to a block or, as a tail call, to the exit */
    EDGE_START,    /* is the way in for calls */
    EDGE_UNSEEN,   /* shows as no branch of the function's own */
    EDGE_UNLIKELY, /* the same, but for exceptions, traps and calls that never return */
};

struct edge {
    uint32_t from, to;
    enum edge_kind kind;
    uint64_t seen; /* how often the samples took it, if it is a branch */
};

/* Start one with graph_new. It can be read again and again. */
struct graph {
    struct code code;
    const struct elf_symbols *symbols;
    const struct pair_list *branches;
    coverage steps;
    struct table callees;
    instruction_list instructions; /* of all parts, by address */
    uint32_t entry;                /* the position of the one that calls enter */
    VECTOR(uint32_t) vertex_of;    /* by instruction */
    VECTOR(struct block) vertices; /* those before the first block are empty */
    VECTOR(struct edge) edges;     /* padding that nothing reaches has none */
};

/* Both must outlive the graph. */
struct graph graph_new(const struct symbolizer *symbolizer, const struct flat_counts *flat);
void graph_free(struct graph *graph);

/* Replaces the graph by that of `function`. False if that starts with no instruction. */
bool graph_read(struct graph *graph, const struct function *function);

/* The sampled branches that leave from a block's last instruction. */
struct pair_list graph_branches(const struct graph *graph, uint32_t block);

/* The sum of their counts. */
uint64_t graph_taken(const struct graph *graph, uint32_t block);

static inline const struct counted_instruction *graph_first(const struct graph *graph,
                                                            uint32_t block)
{
    return &graph->instructions.items[graph->vertices.items[block].first];
}

static inline const struct counted_instruction *graph_last(const struct graph *graph,
                                                           uint32_t block)
{
    return &graph->instructions.items[graph->vertices.items[block].end - 1];
}
