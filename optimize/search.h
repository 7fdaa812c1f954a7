/* The search for a project's fastest build: a baseline, a profile, recipes in the order of their
 * promise, and a fresh race of the best against the baseline. */
#pragma once

#include "optimize/trial.h"

/* Set the lab's project, workload command and progress, and the next three members. The lab's
 * toolchain may be set too; otherwise the baseline tells it. Leave the rest zero. */
struct search {
    struct lab lab;
    const char *given_profile; /* NULL to sample the workload */
    const char *output_folder;
    uint64_t time_ns;

    uint64_t deadline_ns;
    uint64_t run_ns;   /* wall time of the workload */
    uint64_t build_ns; /* that of the trial to which the next recipe adds */
    bool awaits_bolt;  /* it must come last but gains more than a variant, so time is kept for it */
    char *profile;
    struct trial *baseline, *best; /* the best is the baseline until another has beaten it */
    struct race_result proof;      /* of the best against the baseline */
    bool was_interrupted;
};

/* Also a scope guard. */
void search_free(struct search *search);

/* Succeeds after Ctrl-C too, once there is a baseline. It leaves the baseline's binaries in the
 * project. */
MUST_CHECK struct error *search_run(struct search *search);

/* What the user should ship: the best if it is proven faster or could not be put to the proof, and
 * otherwise the baseline. */
const struct trial *search_winner(const struct search *search);
