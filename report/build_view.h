/* All that one pass over a program's binaries tells of a profile's functions. Profiles that number
 * their names alike can share it. */
#pragma once

#include "promote/program.h"
#include "report/build_index.h"
#include "report/show/branch_probability.h"
#include "report/show/probe_lines.h"
#include "report/show/source_text.h"
#include "symbolmap/dwarf/source_path.h"

struct binary_sources {
    struct source_paths paths;
    struct source_texts texts;
};

struct build_view_options {
    bool uses_lto, with_branches;
    const char *source_folder; /* may be NULL */
};

/* Start one with its options and zeroes. It stays empty if the user has named no binary. */
struct build_view {
    struct build_view_options options;
    const struct report_input *input; /* NULL until it is read */
    struct build_index index;
    struct program program;
    struct branch_probabilities probabilities;
    probe_line_list probe_lines;
    VECTOR(struct binary_sources) sources; /* by binary */
};

/* As build_index_read, whose options say what `is_wanted` is. */
MUST_CHECK struct error *build_view_read(struct build_view *build, struct report_input *input,
                                         const bool *is_wanted);
void build_view_free(struct build_view *build);

/* Where the compiler found the function's source. NULL if that is unknown. */
const char *build_view_path(const struct build_view *build, uint32_t function);

/* The same file's text. The function must have a path. */
const struct source_text *build_view_text(const struct build_view *build, uint32_t function);
