#include "cli/sampling.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cli/message.h"
#include "daemon/settings.h"
#include "elf/kernel.h"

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

static struct error *option_kernel(const char *text, void *field)
{
    (void)text;
    struct sampler_settings *settings = field;
    settings->kernel_only = settings->sizes.with_kernel = true;
    return NULL;
}

#define FIELD(name) offsetof(struct sampling_options, name)

const struct option_spec sampling_option_specs[] = {
    {"kernel", 0, NULL, option_kernel, FIELD(sampler), "profile the kernel, and no user code"},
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

struct error *check_kernel_binary(const struct profile_options *options)
{
    SCOPED(builds_free) build_list builds = {0};
    struct build_id running;
    TRY(read_running_kernel_id(&running));
    vector_for_each (name, &options->binaries.names) {
        SCOPED(elf_file_free_guard) struct elf_file *named = NULL;
        if (access(*name, F_OK)) /* it may be the name of a module */
            continue;
        TRY(error_cure(elf_file_open(*name, &named),
                       "Name the uncompressed vmlinux, or a .ko file."));
        if (!is_kernel_file(named))
            return error_cure(error_new("%s is not a file of the kernel's", *name),
                              "Name vmlinux or a .ko file, or leave out --kernel.");
        if (is_kernel_image(named) && !build_id_equal(&named->build_id, &running))
            return error_cure(error_new("%s is build %s, and the running kernel is build %s", *name,
                                        build_id_hex(&named->build_id).text,
                                        build_id_hex(&running).text),
                              "Boot that kernel, or name the vmlinux of this one.");
    }
    if (first_binary(options) || options->all ||
        options_format(&options->pipeline)->material == FROM_COUNTS)
        return NULL;
    struct sampled_build *vmlinux = builds_add(&builds, &running, VMLINUX_PATH);
    TRY(build_open(vmlinux));
    return check_binary(&options->pipeline, vmlinux->file, options->binaries.debug_file);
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
    const char *obstacle = kernel_reach_obstacle(sampler_kernel_reach(session->sampler));
    if (obstacle && sampler_channels(session->sampler)->source != SOURCE_IP)
        say("warning: " KERNEL_TIMER_SAMPLES ": %s", obstacle);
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
    if (!build->file && !code_file_is_kernels(drained->file)) /* or else it is opened at its path */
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
