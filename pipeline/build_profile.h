/* The steps from one build's counts to its profile. With no debug info or no count to write, an
 * error's code is ENODATA. */
#pragma once

#include "pipeline/builds.h"
#include "pipeline/options.h"
#include "promote/lto_gain.h"

/* Start one with build_profile_new. */
struct build_profile {
    struct flat_counts flat;
    bool is_from_timer;
    struct symbolizer *symbolizer; /* NULL if no step needed one */
    struct profile profile;
    struct lto_gain lto_gain;
};

struct build_profile build_profile_new(void);
void build_profile_free(struct build_profile *made);

/* Leaves all of the build's counts in `counts`, and adds the dropped ones to `impossible`. Its file
 * must be open. */
MUST_CHECK struct error *drop_impossible_ranges(const struct pipeline_options *options,
                                                struct sampled_build *build, uint64_t *impossible);

/* Opens `symbolizer`, unless it is open. */
MUST_CHECK struct error *need_symbolizer(const struct pipeline_options *options,
                                         const struct sampled_build *build,
                                         struct build_profile *made);

/* Sets `flat`: the counts weighed against each other and, where that helps, repaired. */
MUST_CHECK struct error *flatten_build(const struct pipeline_options *options,
                                       struct sampled_build *build, struct build_profile *made);

/* Sets `profile` from `flat`, and shapes it for promotion. With `by_probes` it counts pseudo-probes
 * whatever the format is. */
MUST_CHECK struct error *symbolize_build(const struct pipeline_options *options,
                                         const struct sampled_build *build, bool by_probes,
                                         struct build_profile *made);

/* `path` may be NULL. */
MUST_CHECK NEVER_NULL struct error *no_samples_in(const char *path);
