/* One recipe, built and checked, and the record of how it fared. */
#pragma once

#include "optimize/race.h"
#include "optimize/recipe.h"

struct trial {
    struct recipe recipe;
    char *name;
    char *log; /* of its build, its check and its first run */
    struct snapshot snapshot;
    struct error *failure;     /* why it was dropped, or NULL */
    const struct trial *rival; /* the best before it, which it raced */
    struct race_result race;
    uint64_t build_ns; /* wall time, with its check */
};

/* What the trials of one search share. */
struct lab {
    struct project project;
    struct workload workload;
    struct toolchain toolchain;
    char *work_folder; /* temporary */
    char *log_folder;
    struct snapshot for_bolt;           /* as it was linked */
    VECTOR(struct trial *) trials;      /* in the order that they were tried */
    void (*progress)(const char *text); /* may be NULL */
};

/* Makes the two folders, the second within `output_folder`. */
MUST_CHECK struct error *lab_open(struct lab *lab, const char *output_folder);

/* Removes the temporary folder. Also a scope guard. */
void lab_close(struct lab *lab);

void lab_say(const struct lab *lab, const char *format, ...) PRINTF_LIKE(2);

/* It lives as long as the lab. */
struct trial *trial_new(struct lab *lab, struct recipe recipe);

/* The caller frees it. */
char *lab_bolt_profile(const struct lab *lab);

/* Builds the recipe, with its step after the link. `timeout_ns` is for each command, or 0. Only one
 * recipe may have BOLT alone. One with huge pages as well starts from its build and samples. */
MUST_CHECK struct error *trial_build(struct lab *lab, struct trial *trial, uint64_t timeout_ns);

/* Runs the check and then the workload, once each. */
MUST_CHECK struct error *trial_check(struct lab *lab, struct trial *trial, uint64_t timeout_ns,
                                     struct run_times *times);

/* Runs the workload on the trial's build under `sprofd record`. `format` may be NULL. */
MUST_CHECK struct error *trial_sample(struct lab *lab, const struct trial *trial,
                                      const char *format, const char *output);
