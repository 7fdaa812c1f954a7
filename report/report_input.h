/* What a report is about: one sample profile and, if the user names them, the program's binaries.
 */
#pragma once

#include "pipeline/binary_choice.h"
#include "pipeline/input_kind.h"
#include "pipeline/inputs.h"
#include "symbolmap/symbolizer.h"

struct report_binary {
    struct elf_file *file;
    struct symbolizer *symbolizer;
};

/* Start one with report_input_new. */
struct report_input {
    const char *name; /* of the profile's file */
    enum input_kind kind;
    struct profile profile;
    VECTOR(struct report_binary) binaries; /* empty without a build; the named ones first */
};

struct report_input report_input_new(void);
void report_input_free(struct report_input *input);

/* Reads a text or extbinary profile. `path` must outlive the input. */
MUST_CHECK struct error *report_input_read(struct report_input *input, const char *path);
MUST_CHECK struct error *report_input_read_from(struct report_input *input, struct input *file);

/* Opens the named binaries, and refuses any that cannot go with the profile. A profile is of a
 * whole program, so it also opens those of their own libraries that it finds and that fit. */
MUST_CHECK struct error *report_input_open_build(struct report_input *input,
                                                 const struct binary_choice *choice);

/* Of any binary: see symbolizer_failure. */
MUST_CHECK struct error *report_input_failure(const struct report_input *input);

static inline bool is_for_llvm(const struct report_input *input)
{
    return input->kind == INPUT_TEXT || input->kind == INPUT_EXTBINARY;
}
