/* The forms of `dump` that get their counts from a fleet: choosing the builds that make a profile.
 */
#pragma once

#include "cli/builds.h"
#include "cli/remote.h"

struct release_options {
    struct remote_options remote;
    const char *builds;
    double max_share; /* percent; 0 for the default */
    bool optional;
};

/* --builds, --max-share and --optional. */
extern const struct option_spec release_option_specs[];

/* NULL, or what is wrong with this mix of options. */
const char *release_options_conflict(const struct release_options *options);

/* The service, or the output's --binary, or both are given. */
MUST_CHECK struct error *releases_dump(const struct release_options *options, const char *service,
                                       uint64_t since_ns, const struct output_options *output);
