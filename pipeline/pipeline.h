/* The one way from counts and profiles to a finished output, for every command that writes one.
 * Nothing here prints: failures are returned, and notices go to the options' `notify`. */
#pragma once

#include "pipeline/build_profile.h"
#include "pipeline/inputs.h"
#include "profile/verdict.h"

struct pipeline_summary {
    const struct format *format;
    struct toolchain toolchain; /* of the first build, or of the profiles */
    struct verdict verdict;     /* on the counts; only for formats that hold lines */
    struct lto_gain lto_gain;   /* of the current builds */
    bool has_lto;               /* one of them was built with link-time optimization */
    bool is_for_kernel;         /* whose own build has the flags */
    bool for_rustc;             /* whether `sprofd flags` needs --compiler rustc */
};

/* Zeroed, it is empty. It points into the inputs, and must not move. */
struct pipeline_result {
    struct pipeline_summary summary;
    struct materials materials;
    struct build_profile first; /* what the format still needs of the first build */
};

/* Also a scope guard. */
void pipeline_result_free(struct pipeline_result *result);

/* Adds the profiles of the builds that have a role to `inputs->profile`, and makes the sum ready
 * to be written. The counts are used up, and a build that is left out loses its role. With no debug
 * info or nothing to write, the code is ENODATA. */
MUST_CHECK struct error *pipeline_run(const struct pipeline_options *options, struct inputs *inputs,
                                      struct pipeline_result *result);

MUST_CHECK struct error *pipeline_write(const struct pipeline_result *result, FILE *stream);
