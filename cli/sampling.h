/* What `record` and `dump` share when they sample by themselves: the options, the line of progress,
 * and writing the result. */
#pragma once

#include "cli/profile_output.h"
#include "collect/session.h"

struct sampling_options {
    double overhead; /* percent; 0 for the command's default */
    struct sampler_settings sampler;
    const char *stats;
};

#define UNGUARDED_THREADS                                                                          \
    "on this kernel, a process with threads gives only timer samples, which have no call targets"

option_parser option_source; /* struct sampler_settings */

/* --kernel, --overhead, --source, --real-time and --stats. */
extern const struct option_spec sampling_option_specs[];

/* Before the kernel is sampled: fails unless the files that are named, or else those in the usual
 * places, are the running kernel's. */
MUST_CHECK struct error *check_kernel_binary(const struct profile_options *options);

/* As session_open. */
MUST_CHECK struct error *sampling_open(struct session *session,
                                       const struct sampling_options *options,
                                       double default_overhead);

/* As session_run, with progress on a terminal. Adds what was sampled to `builds`. */
MUST_CHECK struct error *sampling_run(struct session *session, const int *pidfds, size_t processes,
                                      uint64_t duration_ns, build_list *builds);

/* Writes the statistics if they were asked for, and fails if nothing was sampled. `subject` names
 * the target, for that message. */
MUST_CHECK struct error *sampling_finish(struct session *session,
                                         const struct sampling_options *options,
                                         const build_list *builds, const char *subject);
