/* sprofd dump: writes the profile of a process, a binary or a service, from what the daemon has
 * collected, from a fleet's bucket, or by sampling now. */
#include <errno.h>

#include "base/clock.h"
#include "base/output.h"
#include "cli/commands.h"
#include "cli/history.h"
#include "cli/message.h"
#include "cli/process.h"
#include "cli/releases.h"
#include "cli/sampling.h"

#define DEFAULT_OVERHEAD 5
#define DEFAULT_DURATION_NS (10 * SECOND)

struct dump_settings {
    pid_t pid;
    const char *service;
    uint64_t since_ns, duration_ns;
    struct output_options output;
    struct sampling_options sampling;
    struct release_options fleet;
};

static const struct option_spec dump_option_specs[] = {
    {"pid", 'p', "PID", option_pid, offsetof(struct dump_settings, pid), "the process to profile"},
    {"duration", 0, "TIME", option_duration, offsetof(struct dump_settings, duration_ns),
     "sample the process now, for this long"},
    {"service", 0, "NAME", option_text, offsetof(struct dump_settings, service),
     "the service to profile, as 'sprofd list' names it"},
    {"since", 0, "TIME", option_duration, offsetof(struct dump_settings, since_ns),
     "use only the counts of the last TIME, such as 24h"},
    {0},
};

static struct error *sample_now(const struct dump_settings *settings)
{
    auto_close int pidfd = -1;
    TRY(process_open(settings->pid, &pidfd));
    SCOPED(elf_file_free_guard) struct elf_file *executable = NULL;
    TRY(process_executable(settings->pid, &executable));
    TRY(builds_check(&settings->output, executable));
    if (settings->sampling.stats)
        TRY(output_check(settings->sampling.stats));
    SCOPED(sampling_close) struct sampling sampling = {0};
    TRY(sampling_open(&sampling, &settings->sampling, DEFAULT_OVERHEAD));
    sampling_block_signals();
    TRY(sampler_watch_process(sampling.sampler, settings->pid));
    TRY(sampling_run(&sampling, pidfd, settings->duration_ns ?: DEFAULT_DURATION_NS));
    if (sampling.end == TARGET_EXITED && sampling.builds.count)
        say("process %d has exited", settings->pid);
    auto_free char *subject = string_format("process %d", settings->pid);
    return sampling_write(&sampling, &settings->output, executable, subject);
}

/* Whether an option is given that the daemon cannot honour. */
static bool needs_own_sampler(const struct dump_settings *settings)
{
    const struct sampling_options *sampling = &settings->sampling;
    return sampling->sampler.forces_source || sampling->sampler.samples_real_time ||
           sampling->stats;
}

static bool samples_now(const struct dump_settings *settings)
{
    return settings->duration_ns || settings->sampling.overhead > 0 || needs_own_sampler(settings);
}

static struct error *dump(const struct dump_settings *settings)
{
    if (settings->fleet.remote.url)
        return releases_dump(&settings->fleet, settings->service, settings->since_ns,
                             &settings->output);
    bool now = samples_now(settings);
    if (needs_own_sampler(settings) || (now && !geteuid()))
        return sample_now(settings);
    const struct history_query query = {settings->pid, settings->service, settings->since_ns,
                                        now ? settings->duration_ns ?: DEFAULT_DURATION_NS : 0,
                                        settings->sampling.overhead};
    auto_error struct error *error = history_dump(&query, &settings->output);
    bool no_daemon = error && error->code == ENOTCONN;
    return no_daemon && settings->pid && !settings->since_ns ? sample_now(settings) : TAKE(error);
}

static const char *conflict_in(const struct dump_settings *settings)
{
    if (!settings->pid && !settings->service && !settings->output.emit.binary)
        return "name a process with --pid, or a --binary or --service";
    if (settings->pid && settings->service)
        return "--pid does not go with --service";
    if (samples_now(settings) && !settings->pid)
        return "--duration and the options of sampling need --pid";
    if (samples_now(settings) && settings->since_ns)
        return "--since does not go with --duration or the options of sampling";
    if (settings->fleet.remote.url && settings->pid)
        return "--pid does not go with --from";
    if (settings->fleet.remote.url && settings->output.emit.debug_file &&
        !settings->output.emit.binary)
        return "with --from, --debug-file needs --binary";
    return release_options_conflict(&settings->fleet) ?: output_options_conflict(&settings->output);
}

static int run(const struct command *command, void *settings, char **operands)
{
    const char *conflict = conflict_in(settings);
    int status = operands[0] ? usage_error(command, "unexpected '%s'", operands[0])
                 : conflict  ? usage_error(command, "%s", conflict)
                             : finish(dump(settings));
    remote_options_free(&((struct dump_settings *)settings)->fleet.remote);
    return status;
}

const struct command dump_command = {
    .name = "dump",
    .usage = "--pid PID [--duration TIME | --since TIME] [-o FILE] [--binary PATH | --all DIR]\n"
             "--binary PATH [--since TIME] [-o FILE]\n"
             "--service NAME [--since TIME] [-o FILE] [--binary PATH | --all DIR]\n"
             "--from URL --binary PATH [--service NAME] [--since TIME] [-o FILE]\n"
             "--from URL --service NAME [--builds DIR] [--since TIME] [-o FILE | --all DIR]",
    .summary = "Write the profile of a process, a binary or a service",
    .details =
        "With a daemon, it answers at once from what was collected. With --duration, or with\n"
        "no daemon, it samples the process now: by default for 10s, at up to 5% of its CPU\n"
        "time. Ctrl-C writes what there is. With --from, it adds up a fleet's counts: a service's\n"
        "newest builds are merged, and a build with no samples gets its predecessors'.",
    .groups = {{dump_option_specs, 0},
               {emit_option_specs, offsetof(struct dump_settings, output.emit)},
               {all_option_specs, offsetof(struct dump_settings, output)},
               {sampling_option_specs, offsetof(struct dump_settings, sampling)},
               {release_option_specs, offsetof(struct dump_settings, fleet)},
               {remote_option_specs, offsetof(struct dump_settings, fleet.remote)}},
    .settings_size = sizeof(struct dump_settings),
    .run = run,
};
