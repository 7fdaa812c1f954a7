/* sprofd record: runs a command and writes its profile. */
#include "base/number.h"
#include "base/output.h"
#include "cli/child.h"
#include "cli/commands.h"
#include "cli/invoker.h"
#include "cli/message.h"
#include "cli/sampling.h"

#define DEFAULT_OVERHEAD 20

/* An executable with fewer than one in this many of another's samples only started that one. One
 * that was built to be profiled gets the benefit of more doubt. */
enum { WRAPPER_RATIO = 2, PROFILABLE_WRAPPER_RATIO = 20 };

struct record_settings {
    struct output_options output;
    struct sampling_options sampling;
};

static bool can_give_profile(const struct emit_options *options, const struct elf_file *file)
{
    auto_error struct error *error =
        emit_check(&(struct emit_options){.debug_file = options->debug_file}, file);
    return !error;
}

/* The command's own file, unless it is a script or a wrapper such as env or taskset. */
static const struct elf_file *main_executable(const struct emit_options *options,
                                              const build_list *builds, const struct elf_file *own)
{
    const struct sampled_build *busiest = NULL, *first = own ? builds_find(builds, own) : NULL;
    vector_for_each (build, builds)
        if (build->is_executable &&
            (!busiest || counts_traces(&build->counts) > counts_traces(&busiest->counts)))
            busiest = build;
    if (!first || !busiest)
        return busiest ? busiest->file : own;
    uint64_t ratio = counts_traces(&busiest->counts) / MAX(1, counts_traces(&first->counts));
    bool is_wrapper =
        ratio >= WRAPPER_RATIO &&
        (!can_give_profile(options, first->file) ||
         (ratio >= PROFILABLE_WRAPPER_RATIO && can_give_profile(options, busiest->file)));
    return is_wrapper ? busiest->file : first->file;
}

/* Only a warning, since the command may start the program that matters. The system's own commands
 * usually do. */
static void warn_early(const struct output_options *output, const struct elf_file *own)
{
    if (own && !output->all && !output->emit.binary && strncmp(own->path, "/usr/", 5) != 0 &&
        strncmp(own->path, "/bin/", 5) != 0)
        finish(error_prefix(emit_check(&output->emit, own), "warning"));
}

static struct error *check_as_invoker(const struct record_settings *settings, const char *command,
                                      struct elf_file **own)
{
    TRY(invoker_become(false));
    *own = open_command_file(command);
    TRY(builds_check(&settings->output, NULL));
    if (settings->sampling.stats)
        TRY(output_check(settings->sampling.stats));
    warn_early(&settings->output, *own);
    return invoker_return_to_root();
}

static struct error *record(const struct record_settings *settings, char **command,
                            struct child *child)
{
    SCOPED(elf_file_free_guard) struct elf_file *own = NULL;
    TRY(check_as_invoker(settings, command[0], &own));
    TRY(child_fork(child, command));
    SCOPED(sampling_close) struct sampling sampling = {0};
    TRY(sampling_open(&sampling, &settings->sampling, DEFAULT_OVERHEAD));
    TRY(sampler_watch_command(sampling.sampler, child->pid));
    sampling_block_signals();
    TRY(child_release(child));
    TRY(sampling_run(&sampling, child->pidfd, 0));
    if (sampling.end == INTERRUPTED && sampling.signal_is_private)
        kill(child->pid, sampling.signal);
    TRY(invoker_become(true));
    return sampling_write(&sampling, &settings->output,
                          main_executable(&settings->output.emit, &sampling.builds, own),
                          command[0]);
}

static int run(const struct command *command, void *parsed, char **operands)
{
    struct record_settings *settings = parsed;
    const char *conflict = output_options_conflict(&settings->output);
    if (conflict || !operands[0])
        return usage_error(command, "%s", conflict ? conflict : "name a command to run");
    struct emit_options *emit = &settings->output.emit;
    auto_free char *default_output = string_format("sprofd%s", emit_extension(emit));
    if (!emit->output)
        emit->output = default_output;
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
    .usage = "[-o FILE] [--binary PATH | --all DIR] -- COMMAND [ARG...]",
    .summary = "Run a command, and write its profile",
    .details = "Follows the command's threads and children, and writes sprofd.prof unless -o is "
               "given.\nUnder sudo, the command runs and the file is written as the invoking "
               "user.\nSampling costs up to 20% of the command's CPU time. The exit status is the "
               "command's.",
    .groups = {{emit_option_specs, offsetof(struct record_settings, output.emit)},
               {all_option_specs, offsetof(struct record_settings, output)},
               {sampling_option_specs, offsetof(struct record_settings, sampling)}},
    .runs_a_command = true,
    .settings_size = sizeof(struct record_settings),
    .run = run,
};
