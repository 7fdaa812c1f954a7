/* How often a line ran, where its code lies in several blocks. The compiler may have split the
 * line's block, and then all parts run in one pass. Or it may have copied the block onto separate
 * paths, and then each copy has only its share. So a block adds to the line's count the passes that
 * have not come through another of the line's blocks. */
#pragma once

#include "loader/flow/graph.h"
#include "profile/profile.h"

/* Some of a line's code. */
struct line_piece {
    uint32_t line;        /* among the profile's */
    uint32_t frame;       /* two inlined calls never share a pass */
    uint32_t block, rank; /* the rank is set by line_copies_add */
    uint64_t count;
};

typedef VECTOR(struct line_piece) piece_list;

void pieces_add(piece_list *pieces, struct line_piece piece);

/* Adds the counts of the graph's pieces to their lines, and empties the list. */
void line_copies_add(const struct graph *graph, piece_list *pieces, struct profile *profile);
