/* The user's project: building it with flags, keeping copies of what it builds, and putting a copy
 * back in place so that the workload and the check run it. */
#pragma once

#include "optimize/runner.h"
#include "pipeline/binary_choice.h"
#include "symbolmap/debug_file.h"
#include "toolchain/toolchain.h"

/* Set the first three members, and leave the rest zero. */
struct project {
    const char *build_command;
    const char *check_command; /* may be NULL */
    const struct binary_names *binaries;
    /* From the first build on: the named binaries, then the libraries below the current folder that
     * they are linked with. */
    path_list products;
    const struct snapshot *installed;
};

/* Also a scope guard. */
void project_free(struct project *project);

/* Copies of the products of one build. It must not move while it is installed. */
struct snapshot {
    char *folder;
    uint64_t code_hash, debug_hash; /* of their instructions, and of their debug info */
};

/* NAME=VALUE for each variable that brings the compiler its flags, after the user's own, and then a
 * NULL. Free it with path_list_free. With no compiler it has only the NULL. */
path_list build_variables(const struct compiler *compiler, const json_t *flags);

/* Whether the compiler takes a level such as -O2 from those variables, and the user's name none. */
bool needs_level(const struct compiler *compiler);

/* Copies the products, as they are now, into `snapshot->folder`, which is made. */
MUST_CHECK struct error *project_keep(struct project *project, struct snapshot *snapshot);

/* Runs the build command, and keeps its products. */
MUST_CHECK struct error *project_build(struct project *project, struct run_request request,
                                       struct snapshot *snapshot);

/* Passes if there is no check command. */
MUST_CHECK struct error *project_check(struct project *project, const struct snapshot *snapshot,
                                       struct run_request request);

MUST_CHECK struct error *project_install(struct project *project, const struct snapshot *snapshot);

/* The copy of a product. The caller frees it. */
char *snapshot_path(const struct project *project, const struct snapshot *snapshot, size_t product);

/* Replaces `to` atomically, with the mode of `from`. */
MUST_CHECK struct error *copy_file(const char *from, const char *to);
