/* The sampled builds that a command knows of, and the part that each plays in its profile. */
#pragma once

#include "counts/steadiness.h"
#include "symbolmap/debug_file.h"

enum build_role {
    BUILD_UNUSED,
    BUILD_REQUIRED, /* without it there is no profile */
    BUILD_OPTIONAL, /* it is left out, with a notice, if it cannot give one */
    BUILD_OLDER,    /* likewise; it is an earlier release of another build */
};

struct sampled_build {
    struct build_id id;
    char *path;    /* where it ran; NULL if that is unknown */
    char *service; /* in which it ran most, if the daemon or a fleet has told; or NULL */
    bool is_executable;
    bool is_sampled;         /* or else it is only known by its file */
    uint64_t traces, cpu_ns; /* these stay when the counts are used up */
    enum source source;      /* of most traces */
    struct counts counts;    /* may be fetched only once the build has a role */
    struct counts unchecked; /* from perf's recordings; never yet held against the code */
    uint64_t known_rate_weight, unknown_rate_weight; /* the greatest of such inputs, or 0 */
    struct steadiness steadiness; /* of both kinds of counts, before they are weighed */

    enum build_role role;
    double weight;          /* by which its counts are scaled for a compiler; 0 for none */
    struct elf_file *file;  /* NULL to open it at its path */
    const char *debug_file; /* not owned; NULL to search for it */
};

/* Zeroed, it is empty. */
typedef VECTOR(struct sampled_build) build_list;

/* Also a scope guard. */
void builds_free(build_list *builds);

/* NULL if it is not there. */
struct sampled_build *builds_find(const build_list *builds, const struct build_id *id);

/* The build, which is added if it is new. It is valid until the next is added. */
struct sampled_build *builds_add(build_list *builds, const struct build_id *id, const char *path);

/* The same for an open file, of which the build gets its own handle. */
MUST_CHECK struct error *builds_add_file(build_list *builds, const struct elf_file *file,
                                         struct sampled_build **build);

/* Adds a build of another list, without its counts, and takes over its file. */
void builds_add_totals(build_list *builds, struct sampled_build *from);

/* The first that ran at this path or under this name, or NULL. */
struct sampled_build *builds_find_named(const build_list *builds, const char *name);

/* The first that has a role, or NULL. */
struct sampled_build *builds_first_used(const build_list *builds);

/* The service of the first executable that has one, or NULL. */
const char *builds_service(const build_list *builds);

/* Whether any is that of a file. */
bool builds_have_code(const build_list *builds);

/* The busiest first. */
void builds_sort(build_list *builds);

/* Takes over the counts, and brings the build's totals up to date. */
void build_take_counts(struct sampled_build *build, struct counts *counts);

/* For messages. */
const char *build_path(const struct sampled_build *build);

/* Opens its file at its path, unless it is open, and refuses another build. */
MUST_CHECK struct error *build_open(struct sampled_build *build);

MUST_CHECK NEVER_NULL struct error *kernel_file_not_found(const struct sampled_build *build);

/* Refuses any build but the binary's. */
MUST_CHECK struct error *check_same_build(const struct build_id *id, const struct elf_file *binary);

/* The file at `path` if it is this build, or else NULL. One of the kernel's is searched for. */
struct elf_file *open_if_build(const char *path, const struct build_id *id);

/* The same for the first of the paths that has it. */
struct elf_file *open_first_build(const path_list *paths, const struct build_id *id);

/* Whether the error concerns one build alone, so that the others can go on without it. */
bool is_fault_of_build(const struct error *error);
