#include "report/listing.h"

#include "loader/flow/jump_tables.h"

struct listing listing_new(struct symbolizer *symbolizer, const struct probe_index *probe_index,
                           bool is_for_gcc)
{
    static const struct flat_counts no_samples;
    return (struct listing){symbolizer, probe_index, is_for_gcc,
                            .statements = statements_of(symbolizer->info),
                            .graph = graph_new(symbolizer, &no_samples)};
}

void listing_begin(struct listing *listing, struct function *function)
{
    listing->function = function;
    layout_read(&listing->layout, &listing->symbolizer->functions, function);
}

static void find_blocks(struct listing *listing)
{
    const struct graph *graph = &listing->graph;
    auto_free uint32_t *ways_in = memory_new(graph->vertices.count, sizeof *ways_in);
    vector_for_each (edge, &graph->edges)
        ways_in[edge->to] += edge->kind == EDGE_NEXT ? 1 : 2;
    uint32_t first = 0;
    for (uint32_t vertex = GRAPH_FIRST_BLOCK; vertex < graph->vertices.count; vertex++) {
        struct block block = graph->vertices.items[vertex];
        if (ways_in[vertex] != 1 || graph_last(graph, vertex - 1)->flow.kind != FLOW_CALL)
            first = block.first;
        while (listing->blocks.count < block.end)
            vector_push(&listing->blocks, first);
    }
}

static struct location location_of(const struct listing *listing, struct source_place place)
{
    return place.line ? location_of_line(&listing->layout, listing->style, place)
                      : (struct location){NO_OFFSET};
}

static void mark_lines(struct listing *listing)
{
    const struct line_table *lines = &listing->layout.lines;
    listing->style = lines->has_discriminators
                         ? discriminator_style_of(listing->symbolizer, lines->unit, false)
                         : DISCRIMINATORS_IGNORED;
    listing->has_discriminators = listing->style != DISCRIMINATORS_IGNORED;
    vector_for_each (frame, &listing->layout.frames) {
        uint32_t parent = listing->frames.count ? frame->parent : PROFILE_NO_PARENT;
        vector_push(&listing->frames,
                    {parent, frame->name, location_of(listing, frame_call(frame))});
    }
    listing->statements.all.count = 0;
    if (listing->is_for_gcc && lines->unit->producer == PRODUCER_GCC)
        statements_read(&listing->statements, &listing->layout, listing->function);
    size_t next = 0;
    for (uint32_t i = 0; i < listing->graph.instructions.count; i++) {
        uint64_t elf_address = listing->graph.instructions.items[i].elf_address;
        for (; next < listing->statements.all.count; next++) {
            const struct statement *statement = &listing->statements.all.items[next];
            if (statement->elf_address > elf_address)
                break;
            if (statement->is_mark)
                vector_push(&listing->marks,
                            {i, statement->place.frame, location_of(listing, statement->place)});
        }
        struct source_place place = layout_place(&listing->layout, elf_address);
        vector_push(&listing->marks, {i, place.frame, location_of(listing, place), true});
    }
}

static void mark_probes(struct listing *listing)
{
    function_probes_read(&listing->probes, listing->probe_index, listing->function);
    vector_for_each (frame, &listing->probes.frames)
        vector_push(&listing->frames,
                    {probe_frame_is_nested(frame) ? frame->parent : PROFILE_NO_PARENT,
                     frame->name ? frame->name : "",
                     {frame->site},
                     frame->checksum});
    vector_for_each (probe, &listing->probes.probes) {
        uint32_t instruction = instruction_at(&listing->graph.instructions, probe->elf_address);
        if (instruction != NO_INSTRUCTION)
            vector_push(&listing->marks,
                        {instruction, probe->frame, location_of_probe(probe), probe->is_call});
    }
}

struct located_block {
    struct line_key key; /* with a frame for the node */
    uint32_t block;
    bool is_scattered;
};

/* Neighbours mostly have one location, which is then looked up once. */
static void find_scattered(struct listing *listing)
{
    SCOPED(table_free) struct table seen = TABLE_OF(struct located_block, key);
    for (int pass = 0; pass < 2; pass++) {
        struct located_block *entry = NULL;
        vector_for_each (mark, &listing->marks) {
            struct line_key key = {mark->frame, mark->location};
            uint32_t block = listing->blocks.items[mark->instruction];
            bool is_new = false;
            if (!entry || memcmp(&entry->key, &key, sizeof key) != 0)
                entry = table_insert(&seen, &key, &is_new);
            entry->block = is_new ? block : entry->block;
            mark->is_scattered = entry->is_scattered |= entry->block != block;
        }
    }
}

bool listing_complete(struct listing *listing)
{
    listing->frames.count = listing->marks.count = listing->blocks.count = 0;
    if (!graph_read(&listing->graph, listing->function))
        return false;
    find_blocks(listing);
    if (listing->probe_index)
        mark_probes(listing);
    else
        mark_lines(listing);
    find_scattered(listing);
    return true;
}

void listing_free(struct listing *listing)
{
    statements_free(&listing->statements);
    layout_free(&listing->layout);
    function_probes_free(&listing->probes);
    graph_free(&listing->graph);
    vector_free(&listing->blocks);
    vector_free(&listing->frames);
    vector_free(&listing->marks);
}

uint32_t listing_line_in(struct listing *listing, size_t instruction, const char *name)
{
    struct source_place place =
        layout_place(&listing->layout, listing->graph.instructions.items[instruction].elf_address);
    for (;;) {
        const struct frame *frame = &listing->layout.frames.items[place.frame];
        if (frame->name == name || !strcmp(frame->name, name))
            return place.line;
        if (!place.frame)
            return NOT_IN_FUNCTION;
        place = frame_call(frame);
    }
}
