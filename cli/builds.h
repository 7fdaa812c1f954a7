/* The sampled builds that a command has counts for: choosing among them, writing their profiles,
 * and telling the user how it went. */
#pragma once

#include "cli/emit.h"

struct sampled_build {
    struct counts counts;
    const struct elf_file *file; /* not owned; NULL to open it by its path */
    bool is_executable;
};

typedef VECTOR(struct sampled_build) build_list;

/* Adds counts to those of the same build, or as a new one. */
void builds_add(build_list *builds, const struct counts *counts, const struct elf_file *file,
                bool is_executable);
void builds_free(build_list *builds);

/* The build with this identity, or NULL. */
const struct sampled_build *builds_find(const build_list *builds, const struct elf_file *file);

/* What to write. */
struct output_options {
    struct emit_options emit;
    const char *all; /* a folder for one profile per build */
};

/* --all; the rest are emit_option_specs. */
extern const struct option_spec all_option_specs[];

/* NULL, or what is wrong with this mix of options. */
const char *output_options_conflict(const struct output_options *options);

/* Fails early if the output cannot be written, or if --binary, or else `executable`, cannot give
 * the chosen format. `executable` may be NULL. */
MUST_CHECK struct error *builds_check(const struct output_options *options,
                                      const struct elf_file *executable);

/* Writes all builds, or the one that --binary names, or else that of `executable`. */
MUST_CHECK struct error *builds_write(const struct output_options *options,
                                      const build_list *builds, const struct elf_file *executable);

/* Writes one build. `binary` may be NULL for the build's own file. */
MUST_CHECK struct error *builds_write_one(const struct emit_options *options,
                                          const struct sampled_build *build,
                                          const struct elf_file *binary);

/* Says what was written of these counts, and what to do next. */
void builds_report(const struct emit_options *options, const struct counts *counts,
                   const struct emit_summary *summary);

/* For --all: an error that concerns one file alone is told and freed, and any other returned. */
MUST_CHECK struct error *builds_unless_skipped(struct error *error);
