/* Where a program's CPU time went, file by file, and how much of it a profile reaches. All builds
 * that ran under one name count as one file. */
#pragma once

#include "pipeline/builds.h"

/* A file with less of the time is not worth a warning. */
#define NOTABLE_SHARE 0.02

struct file_time {
    const char *name; /* it lives as long as the builds */
    uint64_t cpu_ns;
    double share;
    bool is_used; /* a build of it has a role */
};

struct time_spent {
    VECTOR(struct file_time) files; /* the busiest first */
    double cpu_ns, used_share;
};

/* The times are those of `totals`, and the roles those of `builds`. Both may be one list. */
struct time_spent time_spent_of(const build_list *totals, const build_list *builds);
void time_spent_free(struct time_spent *time);

/* Of the build's file; NULL if the totals lack it. */
const struct file_time *time_of_build(const struct time_spent *time,
                                      const struct sampled_build *build);

/* The notice that the file is not in the profile. */
MUST_CHECK NEVER_NULL struct error *left_out_warning(const struct file_time *file,
                                                     const struct error *cause);

/* Makes each file that has a role weigh as its CPU time does, whatever part of its history and
 * whatever rate its counts are from. The busiest keeps its weight. */
void weigh_files(const struct time_spent *time, build_list *builds);
