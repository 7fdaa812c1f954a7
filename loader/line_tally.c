#include "loader/line_tally.h"

#include "base/number.h"
#include "base/prefix.h"

bool is_per_unit_initializer(const char *name)
{
    static const char *const starts[] = {"__cxx_global_var_init", "__tls_init"};
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
        if (starts_with(name, starts[i]))
            return true;
    return false;
}

void tally_begin(struct tally *tally, struct functions *functions, struct function *function,
                 const char *name, enum discriminator_style style)
{
    layout_read(&tally->layout, functions, function);
    tally->layout.frames.items[0].name = name;
    tally->style = style;
    tally->only_totals = tally->adds_copies = false;
    tally->frames.count = 0;
    vector_for_each (frame, &tally->layout.frames) {
        bool within_left_out =
            tally->frames.count && tally->frames.items[frame->parent].is_left_out;
        vector_push(&tally->frames,
                    {.is_left_out = within_left_out || is_per_unit_initializer(frame->name)});
    }
}

struct node_key tally_root(const struct tally *tally, const char *name)
{
    struct line_key call =
        tally->nested_at ? *tally->nested_at : (struct line_key){PROFILE_NO_PARENT};
    return (struct node_key){call.node, profile_name(tally->profile, name), call.location};
}

static uint32_t node_of(struct tally *tally, uint32_t number)
{
    if (!tally->frames.items[number].node) {
        const struct frame *frame = &tally->layout.frames.items[number];
        struct node_key key = tally_root(tally, frame->name);
        if (tally->frames.items[number].stands_alone) {
            key = (struct node_key){PROFILE_NO_PARENT, key.name};
        } else if (number) {
            key.parent = node_of(tally, frame->parent);
            key.site = location_of_line(&tally->layout, tally->style, frame_call(frame));
        }
        tally->frames.items[number].node = profile_add_node(tally->profile, key, 0, 0) + 1;
    }
    return tally->frames.items[number].node - 1;
}

uint32_t tally_line(struct tally *tally, struct source_place place)
{
    if (tally->frames.items[place.frame].is_left_out)
        return TALLY_NO_LINE;
    return profile_add_line(tally->profile, node_of(tally, place.frame),
                            location_of_line(&tally->layout, tally->style, place), 0);
}

void tally_entries(struct tally *tally, uint32_t frame, const char *target, uint64_t count)
{
    uint32_t line = tally_line(tally, frame_call(&tally->layout.frames.items[frame]));
    if (line == TALLY_NO_LINE)
        return;
    struct node_key key = profile_node_at(tally->profile, node_of(tally, frame))->key;
    profile_add_node(tally->profile, key, 0, count);
    if (!tally->adds_copies)
        profile_raise_line(tally->profile, line, count);
    tally_target(tally, line, !tally->adds_copies, count ? target : NULL, count);
}

void tally_instruction(struct tally *tally, const struct counted_instruction *instruction)
{
    struct source_place place = layout_place(&tally->layout, instruction->elf_address);
    struct tallied_frame *frame = &tally->frames.items[place.frame];
    frame->total = saturating_add(
        frame->total, saturating_multiply(instruction->count, instruction->flow.length));
    if (frame->is_left_out)
        return;
    if (tally->only_totals) {
        node_of(tally, place.frame);
        return;
    }
    uint32_t copies = read_discriminator(tally->style, place.discriminator).copies;
    uint32_t line = tally_line(tally, place);
    uint64_t count = saturating_multiply(instruction->count, copies);
    if (!tally->adds_copies)
        profile_raise_line(tally->profile, line, count);
    else if (count)
        pieces_add(&tally->pieces,
                   (struct line_piece){line, place.frame, tally->block, .count = count});
}

void tally_target(struct tally *tally, uint32_t line, bool is_inlined, const char *target,
                  uint64_t count)
{
    if (target)
        profile_add_target(tally->profile, line, profile_name(tally->profile, target), count);
    /* As in llvm-profgen, only the function's own lines are raised to the sum of their calls. */
    if (is_inlined)
        return;
    while (tally->calls.count <= line)
        vector_push(&tally->calls, 0);
    tally->calls.items[line] = saturating_add(tally->calls.items[line], count);
}

uint32_t tally_call(struct tally *tally, uint64_t elf_address, const char *target, uint64_t count)
{
    struct source_place place = layout_place(&tally->layout, elf_address);
    uint32_t line = tally_line(tally, place);
    if (line != TALLY_NO_LINE)
        tally_target(tally, line, place.frame != 0 || tally->only_totals, target, count);
    return line;
}

void tally_close_frame(struct tally *tally, struct tallied_frame frame,
                       struct tallied_frame *parent)
{
    if (parent)
        parent->total = saturating_add(parent->total, frame.total);
    /* Above the outermost frame there are nodes only if the function is nested at a call. */
    for (uint32_t position = frame.node - 1; position != PROFILE_NO_PARENT;) {
        struct profile_node *node = profile_node_at(tally->profile, position);
        node->total = saturating_add(node->total, frame.total);
        position = parent ? PROFILE_NO_PARENT : node->key.parent;
    }
}

uint64_t tally_end(struct tally *tally)
{
    for (size_t i = tally->frames.count; i--;) {
        struct tallied_frame frame = tally->frames.items[i];
        uint32_t parent = tally->layout.frames.items[i].parent;
        tally_close_frame(tally, frame,
                          i && !frame.stands_alone ? &tally->frames.items[parent] : NULL);
    }
    return tally->frames.items[0].total;
}

void tally_finish(struct tally *tally)
{
    for (uint32_t line = 0; line < tally->calls.count; line++)
        profile_raise_line(tally->profile, line, tally->calls.items[line]);
    layout_free(&tally->layout);
    vector_free(&tally->frames);
    vector_free(&tally->calls);
    vector_free(&tally->pieces);
}
