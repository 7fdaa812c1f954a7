/* sprofd dump: writes the profile of a running process. */
#include "base/clock.h"
#include "base/output.h"
#include "cli/commands.h"
#include "cli/message.h"
#include "cli/process.h"
#include "cli/sampling.h"

#define DEFAULT_OVERHEAD 5
#define DEFAULT_DURATION_NS (10 * SECOND)

struct dump_settings {
    pid_t pid;
    uint64_t duration_ns;
    struct output_options output;
    struct sampling_options sampling;
};

static const struct option_spec dump_option_specs[] = {
    {"pid", 'p', "PID", option_pid, offsetof(struct dump_settings, pid), "the process to profile"},
    {"duration", 0, "TIME", option_duration, offsetof(struct dump_settings, duration_ns),
     "how long to sample; 10s by default"},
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

static int run(const struct command *command, void *parsed, char **operands)
{
    const struct dump_settings *settings = parsed;
    const char *conflict = output_options_conflict(&settings->output);
    if (operands[0])
        return usage_error(command, "unexpected '%s'", operands[0]);
    if (conflict || !settings->pid)
        return usage_error(command, "%s", conflict ? conflict : "name a process with --pid");
    return finish(sample_now(settings));
}

const struct command dump_command = {
    .name = "dump",
    .usage = "--pid PID [--duration TIME] [-o FILE] [--binary PATH | --all DIR]",
    .summary = "Write the profile of a running process",
    .details = "Samples the process's threads, at up to 5% of its CPU time. Ctrl-C writes what "
               "there is.",
    .groups = {{dump_option_specs, 0},
               {emit_option_specs, offsetof(struct dump_settings, output.emit)},
               {all_option_specs, offsetof(struct dump_settings, output)},
               {sampling_option_specs, offsetof(struct dump_settings, sampling)}},
    .settings_size = sizeof(struct dump_settings),
    .run = run,
};
