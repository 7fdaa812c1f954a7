/* Sampling on demand, for `record` and `dump`: sampler, collector and governor in one process. */
#pragma once

#include <signal.h>

#include "cli/builds.h"
#include "collect/collector.h"
#include "collect/governor.h"
#include "collect/sampler.h"

struct sampling_options {
    double overhead; /* percent; 0 for the command's default */
    struct sampler_settings sampler;
    const char *stats;
};

/* --overhead, --source, --real-time and --stats. */
extern const struct option_spec sampling_option_specs[];

enum sampling_end { TARGET_EXITED, TIME_UP, INTERRUPTED };

struct sampling {
    const struct sampling_options *options;
    struct sampler *sampler;
    struct collector *collector;
    struct governor governor;
    uint64_t load_ns;
    struct table stops; /* of struct stop_count */
    build_list builds;  /* once it has run */
    enum sampling_end end;
    int signal;             /* that interrupted it, */
    bool signal_is_private; /* and whether it came to sprofd alone, not from the terminal */
};

/* Afterwards, have `sampler` watch something. `sampling` starts zeroed and must not move. */
MUST_CHECK struct error *sampling_open(struct sampling *sampling,
                                       const struct sampling_options *options,
                                       double default_overhead);
void sampling_close(struct sampling *sampling);

/* The signals that end sampling early. From this call on they wait, so that none is missed and the
 * profile is written whole. Returns the earlier mask. */
sigset_t sampling_block_signals(void);

/* Samples until the process exits, a signal comes, or `duration_ns` has passed, unless that is 0.
 * Shows progress on a terminal. */
MUST_CHECK struct error *sampling_run(struct sampling *sampling, int pidfd, uint64_t duration_ns);

/* Writes the statistics if they were asked for, and then the profiles. `subject` names what was
 * sampled, for the message when there are no samples. */
MUST_CHECK struct error *sampling_write(struct sampling *sampling,
                                        const struct output_options *output,
                                        const struct elf_file *executable, const char *subject);
