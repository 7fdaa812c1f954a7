/* Adds one function's instructions and calls to a profile, by the source lines that they come from.
 * A line's count is the greatest among its instructions, and a total is counts times bytes. */
#pragma once

#include "loader/line_copies.h"
#include "loader/locations.h"

struct tallied_frame {
    uint32_t node; /* in the profile, plus one; 0 until it is needed */
    bool is_left_out;
    bool stands_alone; /* it counts as a call to its function, and not as an inlinee */
    uint64_t total;    /* of its own instructions */
};

/* Start one with its profile and zeroes. */
struct tally {
    struct profile *profile;
    const struct line_key *nested_at; /* the call that holds the function, or NULL if none does */
    struct layout layout;
    VECTOR(struct tallied_frame) frames;
    enum discriminator_style style;
    bool only_totals; /* instructions and calls leave the counts of lines alone */
    bool adds_copies; /* instructions become pieces; see loader/line_copies.h */
    uint32_t block;   /* of the next instruction, if so */
    piece_list pieces;
    VECTOR(uint64_t)
    calls; /* by line of the profile: how often it called, with or without a name */
};

/* Whether profiles leave the function out because every unit has its own of that name. */
bool is_per_unit_initializer(const char *name);

/* `function` must be one that DWARF describes. Its profile goes under `name`. */
void tally_begin(struct tally *tally, struct functions *functions, struct function *function,
                 const char *name, enum discriminator_style style);

void tally_instruction(struct tally *tally, const struct counted_instruction *instruction);

#define TALLY_NO_LINE UINT32_MAX

/* The place's position among the profile's lines, or TALLY_NO_LINE. */
uint32_t tally_line(struct tally *tally, struct source_place place);

/* Counts the calls of a frame that stands alone. `target` may be NULL. */
void tally_entries(struct tally *tally, uint32_t frame, const char *target, uint64_t count);

/* A target of NULL is counted but not named. Gives the call's line, or TALLY_NO_LINE. */
uint32_t tally_call(struct tally *tally, uint64_t elf_address, const char *target, uint64_t count);

/* Where the function that is being added belongs. */
struct node_key tally_root(const struct tally *tally, const char *name);

/* Counts a call at a line of the profile. */
void tally_target(struct tally *tally, uint32_t line, bool is_inlined, const char *target,
                  uint64_t count);

/* Adds a frame's total, which must be complete, to its node and to its parent, if it has one. */
void tally_close_frame(struct tally *tally, struct tallied_frame frame,
                       struct tallied_frame *parent);

/* Adds the totals, and returns the function's. */
uint64_t tally_end(struct tally *tally);

/* Call it once, after the last function. It frees the tally. */
void tally_finish(struct tally *tally);
