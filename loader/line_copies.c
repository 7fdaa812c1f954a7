#include "loader/line_copies.h"

#include "base/number.h"
#include "loader/context_counts.h"

/* A block that is further behind the line's first is taken to share its passes. This bounds the
 * time for one line. */
enum { MAX_BLOCKS_BETWEEN = 2048 };

/* An edge that ran. */
struct way {
    uint32_t to;
    double count;
};

struct junction {
    uint32_t first_way, end_way, ways_searched;
    uint32_t
        rank; /* among the blocks that ran; only an edge that closes a loop fails to raise it */
    bool is_visited;
    double inflow; /* by the edges that raise the rank */
    double passed; /* that part of it which has come through the current line */
};

struct paths {
    struct junction *of_vertex;
    VECTOR(struct way) ways;
    VECTOR(uint32_t) by_rank;
};

static void paths_free(struct paths *paths)
{
    free(paths->of_vertex);
    vector_free(&paths->ways);
    vector_free(&paths->by_rank);
}

static uint64_t times_taken(const struct graph *graph, const struct edge *edge)
{
    if (edge->kind != EDGE_NEXT)
        return edge->seen;
    const struct counted_instruction *last = graph_last(graph, edge->from);
    uint64_t taken = last->flow.kind == FLOW_CONDITIONAL ? graph_taken(graph, edge->from) : 0;
    return MIN(last->count - MIN(last->count, taken), graph_first(graph, edge->to)->count);
}

/* The graph lists a block's edges together. */
static void find_ways(const struct graph *graph, struct paths *paths)
{
    vector_for_each (edge, &graph->edges) {
        bool is_inner = edge->from >= GRAPH_FIRST_BLOCK && edge->to >= GRAPH_FIRST_BLOCK;
        uint64_t count = is_inner ? times_taken(graph, edge) : 0;
        if (!count)
            continue;
        struct junction *from = &paths->of_vertex[edge->from];
        if (!from->end_way)
            from->first_way = (uint32_t)paths->ways.count;
        vector_push(&paths->ways, {edge->to, (double)count});
        from->end_way = (uint32_t)paths->ways.count;
    }
}

/* Appends the blocks that it newly reaches to `by_rank`, in postorder. */
static void search_from(struct paths *paths, uint32_t root)
{
    SCOPED(vector_free) VECTOR(uint32_t) stack = {0};
    vector_push(&stack, root);
    paths->of_vertex[root].is_visited = true;
    while (stack.count) {
        struct junction *top = &paths->of_vertex[stack.items[stack.count - 1]];
        if (top->first_way + top->ways_searched == top->end_way) {
            vector_push(&paths->by_rank, stack.items[--stack.count]);
            continue;
        }
        uint32_t to = paths->ways.items[top->first_way + top->ways_searched++].to;
        if (!paths->of_vertex[to].is_visited)
            vector_push(&stack, to);
        paths->of_vertex[to].is_visited = true;
    }
}

static struct paths paths_of(const struct graph *graph)
{
    struct paths paths = {memory_new(graph->vertices.count, sizeof(struct junction))};
    find_ways(graph, &paths);
    search_from(&paths, graph->vertex_of.items[graph->entry]);
    for (uint32_t block = GRAPH_FIRST_BLOCK; block < graph->vertices.count; block++)
        if (!paths.of_vertex[block].is_visited &&
            (graph_first(graph, block)->count || graph_last(graph, block)->count))
            search_from(&paths, block);
    uint32_t count = (uint32_t)paths.by_rank.count;
    for (uint32_t i = 0; i < count; i++)
        paths.of_vertex[paths.by_rank.items[i]].rank = count - 1 - i;
    for (uint32_t block = GRAPH_FIRST_BLOCK; block < graph->vertices.count; block++) {
        const struct junction *from = &paths.of_vertex[block];
        if (from->is_visited)
            paths.by_rank.items[from->rank] = block;
        for (uint32_t i = from->first_way; i < from->end_way; i++) {
            struct junction *to = &paths.of_vertex[paths.ways.items[i].to];
            to->inflow += to->rank > from->rank ? paths.ways.items[i].count : 0;
        }
    }
    return paths;
}

static struct junction *junction_at(const struct paths *paths, uint32_t rank)
{
    return &paths->of_vertex[paths->by_rank.items[rank]];
}

static double share_passed(const struct junction *junction)
{
    return junction->inflow > 0 ? junction->passed / junction->inflow : 0;
}

/* The pieces are those of one line in one frame, by rank, and one for each block. */
static uint64_t count_passes(const struct paths *paths, const struct line_piece *piece,
                             const struct line_piece *end)
{
    uint32_t last = MIN(end[-1].rank, piece->rank + MAX_BLOCKS_BETWEEN);
    for (uint32_t rank = piece->rank; rank <= last; rank++)
        junction_at(paths, rank)->passed = 0;
    uint64_t passes = 0;
    for (uint32_t rank = piece->rank; rank <= last; rank++) {
        const struct junction *from = junction_at(paths, rank);
        double share = share_passed(from);
        if (piece->rank == rank) {
            uint64_t shared = MIN(passes, count_times(piece->count, share));
            passes = saturating_add(passes, piece++->count - shared);
            share = 1;
        }
        for (uint32_t i = from->first_way; i < from->end_way && share > 0; i++)
            paths->of_vertex[paths->ways.items[i].to].passed += share * paths->ways.items[i].count;
    }
    for (; piece < end; piece++)
        passes = MAX(passes, piece->count);
    return passes;
}

static int compare_lines(const struct line_piece *a, const struct line_piece *b)
{
    return ORDER(a->line, b->line) ?: ORDER(a->frame, b->frame);
}

static int compare_pieces(const void *left, const void *right)
{
    const struct line_piece *a = left, *b = right;
    return compare_lines(a, b) ?: ORDER(a->rank, b->rank);
}

static void keep_greater(struct line_piece *kept, const struct line_piece *other)
{
    kept->count = MAX(kept->count, other->count);
}

/* Most pieces continue the one before them. */
void pieces_add(piece_list *pieces, struct line_piece piece)
{
    struct line_piece *last = pieces->count ? &pieces->items[pieces->count - 1] : NULL;
    if (last && last->block == piece.block && !compare_lines(last, &piece))
        keep_greater(last, &piece);
    else
        vector_push(pieces, piece);
}

void line_copies_add(const struct graph *graph, piece_list *pieces, struct profile *profile)
{
    SCOPED(paths_free) struct paths paths = paths_of(graph);
    vector_for_each (piece, pieces)
        piece->rank = paths.of_vertex[piece->block].rank;
    vector_sort_and_join(pieces, compare_pieces, keep_greater);
    const struct line_piece *all_end = pieces->items + pieces->count;
    for (const struct line_piece *first = pieces->items, *end = first; first < all_end;
         first = end) {
        while (end < all_end && !compare_lines(first, end))
            end++;
        struct profile_line *line = profile_line_at(profile, first->line);
        line->count = saturating_add(line->count, count_passes(&paths, first, end));
    }
    pieces->count = 0;
}
