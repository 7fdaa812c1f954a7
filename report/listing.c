#include "report/listing.h"

#include "base/search.h"
#include "loader/discriminator.h"

void listing_begin(struct listing *listing, struct function *function)
{
    listing->function = function;
    layout_read(&listing->layout, &listing->symbolizer->functions, function);
}

static void decode(struct listing *listing)
{
    struct code code = {listing->symbolizer->binary, listing->symbolizer->image};
    SCOPED(vector_free) instruction_list of_part = {0};
    listing->instructions.count = 0;
    vector_for_each (part, &listing->layout.parts) {
        coverage_decode(&(coverage){0}, &code, part->range, &of_part);
        vector_for_each (instruction, &of_part)
            vector_push(&listing->instructions, *instruction);
    }
}

static struct location location_of(const struct listing *listing, struct source_place place)
{
    if (!place.line)
        return (struct location){NO_OFFSET};
    uint32_t offset = place.line - listing->layout.frames.items[place.frame].declared_line;
    uint32_t discriminator = listing->has_discriminators ? place.discriminator : 0;
    return (struct location){offset & PROFILE_MAX_OFFSET,
                             listing->symbolizer->symbols.has_flow_sensitive_mark
                                 ? discriminator
                                 : unpack_discriminator(discriminator).base};
}

static void mark_lines(struct listing *listing)
{
    const struct line_table *lines = &listing->layout.lines;
    listing->has_discriminators =
        lines->has_discriminators && lines->unit->producer != PRODUCER_GCC;
    vector_for_each (frame, &listing->layout.frames) {
        struct source_place call = {frame->parent, frame->call_line, frame->call_discriminator};
        uint32_t parent = listing->frames.count ? frame->parent : PROFILE_NO_PARENT;
        vector_push(&listing->frames, {parent, frame->name, location_of(listing, call)});
    }
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        struct source_place place =
            layout_place(&listing->layout, listing->instructions.items[i].elf_address);
        vector_push(&listing->marks, {i, place.frame, location_of(listing, place), true});
    }
}

static void mark_probes(struct listing *listing)
{
    function_probes_read(&listing->probes, listing->probe_index, listing->function);
    vector_for_each (frame, &listing->probes.frames)
        vector_push(&listing->frames, {frame->site ? frame->parent : PROFILE_NO_PARENT,
                                       frame->name ? frame->name : "",
                                       {frame->site},
                                       frame->checksum});
    vector_for_each (probe, &listing->probes.probes) {
        size_t instruction = listing_find(listing, probe->elf_address);
        if (instruction < listing->instructions.count)
            vector_push(&listing->marks, {(uint32_t)instruction,
                                          probe->frame,
                                          {probe->index, probe->discriminator},
                                          probe->is_call});
    }
}

void listing_complete(struct listing *listing)
{
    listing->frames.count = listing->marks.count = 0;
    decode(listing);
    if (listing->probe_index)
        mark_probes(listing);
    else
        mark_lines(listing);
}

void listing_free(struct listing *listing)
{
    layout_free(&listing->layout);
    function_probes_free(&listing->probes);
    vector_free(&listing->instructions);
    vector_free(&listing->frames);
    vector_free(&listing->marks);
}

size_t listing_find(const struct listing *listing, uint64_t elf_address)
{
    const instruction_list *all = &listing->instructions;
    size_t position = first_from(all->items, all->count, elf_address, elf_address);
    return position < all->count && all->items[position].elf_address == elf_address ? position
                                                                                    : all->count;
}

uint32_t listing_line_in(struct listing *listing, size_t instruction, const char *name)
{
    struct source_place place =
        layout_place(&listing->layout, listing->instructions.items[instruction].elf_address);
    for (;;) {
        const struct frame *frame = &listing->layout.frames.items[place.frame];
        if (frame->name == name || !strcmp(frame->name, name))
            return place.line;
        if (!place.frame)
            return 0;
        place = (struct source_place){frame->parent, frame->call_line};
    }
}
