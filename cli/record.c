/* sprofd record: runs a command and writes its profile. */
#include "base/invoker.h"
#include "base/output.h"
#include "cli/commands.h"
#include "cli/message.h"
#include "cli/sampling.h"
#include "collect/child.h"
#include "pipeline/own_code.h"

#define DEFAULT_OVERHEAD 20

struct record_settings {
    struct profile_options profile;
    struct sampling_options sampling;
};

/* Only a warning, since the command may start the program that matters. The system's own commands
 * usually do. */
static void warn_early(const struct profile_options *options, const struct elf_file *own)
{
    if (own && !options->all && !first_binary(options) && !is_in_system_folder(own->path) &&
        !is_dynamic_linker(own->path))
        tell(error_prefix(
            check_choice(&options->pipeline, &options->binaries, own, &(build_list){0}),
            "warning"));
}

static struct error *check_as_invoker(const struct record_settings *settings, const char *command,
                                      struct elf_file **own)
{
    TRY(invoker_become(false));
    if (settings->sampling.sampler.kernel_only)
        TRY(check_kernel_binary(&settings->profile));
    else
        *own = open_command_file(command);
    TRY(check_before_sampling(&settings->profile, NULL, NULL));
    if (settings->sampling.stats)
        TRY(output_check(settings->sampling.stats));
    warn_early(&settings->profile, *own);
    return invoker_return_to_root();
}

static struct error *record(const struct record_settings *settings, char **command,
                            struct child *child)
{
    SCOPED(elf_file_free_guard) struct elf_file *own = NULL;
    TRY(check_as_invoker(settings, command[0], &own));
    TRY(child_fork(child, command));
    SCOPED(session_close) struct session session = {0};
    TRY(sampling_open(&session, &settings->sampling, DEFAULT_OVERHEAD));
    TRY(sampler_watch_command(session.sampler, child->pid));
    block_ending_signals();
    TRY(child_release(child));
    SCOPED(inputs_free) struct inputs inputs = inputs_new();
    TRY(sampling_run(&session, &child->pidfd, 1, 0, &inputs.builds));
    if (session.end == INTERRUPTED && session.signal_is_private)
        kill(child->pid, session.signal);
    TRY(invoker_become(true));
    TRY(sampling_finish(&session, &settings->sampling, &inputs.builds, command[0]));
    const struct profile_options *profile = &settings->profile;
    if (profile->all)
        return write_each(profile, &inputs.builds);
    TRY(choose_builds(&profile->pipeline, &profile->binaries,
                      command_executable(&profile->binaries, &inputs.builds, own), &inputs.builds));
    return write_chosen(profile, &inputs);
}

static int run(const struct command *command, void *parsed, char **operands)
{
    struct record_settings *settings = parsed;
    const char *conflict = profile_options_finish(&settings->profile);
    if (conflict || !operands[0])
        return usage_error(command, "%s", conflict ? conflict : "name a command to run");
    if (!settings->profile.output) {
        settings->profile.output = "sprofd";
        settings->profile.output_lacks_ending = true;
    }
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    struct child child = {0};
    int failed = finish(record(settings, operands, &child));
    /* The command may outlive a first Ctrl-C; a second one ends sprofd. */
    sigprocmask(SIG_SETMASK, &mask, NULL);
    bool child_ran = child.is_running;
    int status = child_finish(&child);
    if (status && child_ran && status != EXIT_SIGNALLED + SIGINT)
        say("warning: %s ended with status %d", operands[0], status);
    return failed ? failed : status;
}

const struct command record_command = {
    .name = "record",
    .usage = "[--kernel] [-o FILE] [--binary PATH | --all DIR] -- COMMAND [ARG...]",
    .summary = "Run a command, and write its profile",
    .details = "Follows the command's threads and children, and writes sprofd.prof unless -o is "
               "given.\nFor gcc that is sprofd.afdo, and for Go sprofd.pgo.\nUnder sudo, the "
               "command runs and the file is written as the invoking "
               "user.\nSampling costs up to 20% of the command's CPU time. The exit status is the "
               "command's.",
    .groups = {{profile_option_specs, offsetof(struct record_settings, profile)},
               {sampled_option_specs, offsetof(struct record_settings, profile)},
               {sampling_option_specs, offsetof(struct record_settings, sampling)}},
    .runs_a_command = true,
    .settings_size = sizeof(struct record_settings),
    .run = run,
};
