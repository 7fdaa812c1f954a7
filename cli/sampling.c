#include "cli/sampling.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cli/message.h"
#include "daemon/settings.h"

struct error *option_source(const char *text, void *field)
{
    struct sampler_settings *settings = field;
    int source = 0;
    TRY(parse_source(text, &source));
    settings->forces_source = source != SOURCE_COUNT;
    if (settings->forces_source)
        settings->source = (enum source)source;
    return NULL;
}

#define FIELD(name) offsetof(struct sampling_options, name)

const struct option_spec sampling_option_specs[] = {
    {"overhead", 0, "PERCENT", option_percent, FIELD(overhead),
     "the most that sampling may cost, of the target's CPU time"},
    {"source", 0, "NAME", option_source, FIELD(sampler),
     "runahead, hardware or ip; by default the first that works"},
    {"real-time", 0, NULL, option_flag, FIELD(sampler.samples_real_time),
     "sample real-time threads and isolated CPUs too"},
    {"stats", 0, "FILE", option_text, FIELD(stats), "write what sampling did and cost, as JSON"},
    {0},
};

static void show_progress(const struct statistics *statistics, uint64_t elapsed_ns,
                          uint64_t duration_ns)
{
    if (elapsed_ns < SECOND / 2)
        return;
    /* The cursor goes back to the start, so that the command's own output replaces the line. */
    fprintf(stderr, "\033[Ksprofd: %" PRIu64 " samples in %" PRIu64, statistics->traces,
            elapsed_ns / SECOND);
    if (duration_ns)
        fprintf(stderr, " of %.0f", (double)duration_ns / (double)SECOND);
    fputs(" s; Ctrl-C writes the profile\r", stderr);
    fflush(stderr);
}

struct error *sampling_open(struct session *session, const struct sampling_options *options,
                            double default_overhead)
{
    double overhead = options->overhead > 0 ? options->overhead : default_overhead;
    TRY(session_open(session,
                     &(struct session_settings){options->sampler, overhead / 100, options->stats,
                                                isatty(STDERR_FILENO) ? show_progress : NULL}));
    if (sampler_channels(session->sampler)->source == SOURCE_IP && !options->sampler.forces_source)
        say("warning: only plain timer samples work here, and they give no call targets; "
            "--source runahead says why");
    return NULL;
}

static void keep_counts(void *context, const struct drained_counts *drained)
{
    const struct counts *counts = drained->counts;
    struct sampled_build *build = builds_add(context, &counts->build_id, counts->path);
    build_take_counts(build, drained->counts);
    if (!drained->file)
        return;
    build->is_executable |= drained->file->is_executable;
    const struct elf_file *file = drained->file->elf;
    if (!build->file) /* or else it is opened at its path */
        error_free(elf_file_from_fd(file->fd, file->path, &build->file));
}

struct error *sampling_run(struct session *session, const int *pidfds, size_t processes,
                           uint64_t duration_ns, build_list *builds)
{
    TRY(session_run(session, pidfds, processes, duration_ns));
    if (session->settings.show_progress)
        fputs(session->end == INTERRUPTED ? "\r\033[K" : "\033[K", stderr);
    if (collector_statistics(session->collector)->drops[DROP_UNGUARDED])
        say("warning: " UNGUARDED_THREADS "; 'sprofd doctor' says more");
    collector_drain(session->collector, keep_counts, builds);
    return NULL;
}

struct error *sampling_finish(struct session *session, const struct sampling_options *options,
                              const build_list *builds, const char *subject)
{
    if (options->stats)
        TRY(session_write_statistics(session, options->stats));
    return builds_have_code(builds) ? NULL : session_no_traces(session, subject);
}
