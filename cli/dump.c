/* sprofd dump: writes the profile of a process, a binary or a service, from what the daemon has
 * collected, from a fleet's bucket, or by sampling now. */
#include <errno.h>

#include "base/clock.h"
#include "base/output.h"
#include "cli/commands.h"
#include "cli/dump_daemon.h"
#include "cli/dump_fleet.h"
#include "cli/message.h"
#include "cli/sampling.h"
#include "confine/confinement.h"
#include "daemon/sampling/cgroups.h"
#include "elf/kernel.h"

#define DEFAULT_OVERHEAD 5
#define DEFAULT_DURATION_NS (10 * SECOND)

struct dump_settings {
    struct target_options target;
    uint64_t since_ns, duration_ns;
    struct profile_options profile;
    struct sampling_options sampling;
    struct release_options fleet;
};

static const struct option_spec dump_option_specs[] = {
    {"duration", 0, "TIME", option_duration, offsetof(struct dump_settings, duration_ns),
     "sample now, for this long"},
    {"since", 0, "TIME", option_duration, offsetof(struct dump_settings, since_ns),
     "use only the counts of the last TIME, such as 24h"},
    {0},
};

static int kinds_named(const struct target_options *target)
{
    return !!target->pids.count + !!target->service + !!target->cgroup;
}

static bool wants_kernel(const struct dump_settings *settings)
{
    return settings->sampling.sampler.kernel_only;
}

static struct error *watch(struct sampler *sampler, const struct target *target,
                           const struct target_options *options)
{
    if (!kinds_named(options))
        return sampler_watch_cgroup(sampler, -1);
    if (options->cgroup) {
        auto_close int cgroup = -1;
        TRY(cgroup_open(options->cgroup, &cgroup));
        return sampler_watch_cgroup(sampler, cgroup);
    }
    SCOPED(vector_free) pid_list pids = target_processes(target);
    return sampler_watch_processes(sampler, &pids, options->pids.count ? target->pids.count : 0,
                                   target->with_children);
}

static struct error *sample(const struct dump_settings *settings, const struct target *target,
                            build_list *builds)
{
    SCOPED(session_close) struct session session = {0};
    TRY(sampling_open(&session, &settings->sampling, DEFAULT_OVERHEAD));
    block_ending_signals();
    TRY(watch(session.sampler, target, &settings->target));
    /* A service or a cgroup outlives the processes that it has now. */
    size_t awaited = settings->target.pids.count ? target->pidfds.count : 0;
    TRY(sampling_run(&session, target->pidfds.items, awaited,
                     settings->duration_ns ?: DEFAULT_DURATION_NS, builds));
    if (session.end == TARGET_EXITED && builds_have_code(builds))
        say("%s %s exited", target->name, settings->target.pids.count == 1 ? "has" : "have");
    return sampling_finish(&session, &settings->sampling, builds, target->name);
}

/* The processes only choose whose system calls count. With none named, the whole machine's do. */
static struct error *open_for_kernel(struct target *target, const struct dump_settings *settings)
{
    TRY(check_kernel_binary(&settings->profile));
    if (!kinds_named(&settings->target)) {
        target->name = string_copy("the machine");
        return NULL;
    }
    TRY(target_open(target, &settings->target, false));
    while (target->executables.count)
        elf_file_free(target->executables.items[--target->executables.count]);
    return NULL;
}

static struct error *sample_now(const struct dump_settings *settings)
{
    const struct profile_options *profile = &settings->profile;
    SCOPED(target_free) struct target target = {0};
    TRY(wants_kernel(settings) ? open_for_kernel(&target, settings)
                               : target_open(&target, &settings->target, true));
    TRY(target_check(&target, profile));
    if (settings->sampling.stats)
        TRY(output_check(settings->sampling.stats));
    SCOPED(inputs_free) struct inputs inputs = inputs_new();
    TRY(sample(settings, &target, &inputs.builds));
    if (profile->all)
        return write_each(profile, &inputs.builds);
    TRY(target_choose(&target, profile, &inputs.builds));
    return write_chosen(profile, &inputs);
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
    return settings->duration_ns || settings->target.cgroup || settings->sampling.overhead > 0 ||
           needs_own_sampler(settings) ||
           (wants_kernel(settings) && kinds_named(&settings->target));
}

static struct error *dump(const struct dump_settings *settings)
{
    confine_debug_info();
    bool now = samples_now(settings), of_kernel = wants_kernel(settings);
    struct target_options target = settings->target;
    if (of_kernel)
        target.service = KERNEL_SERVICE;
    if (settings->fleet.remote.url)
        return dump_fleet(&settings->fleet, target.service, settings->since_ns, &settings->profile);
    if (needs_own_sampler(settings) || (now && (of_kernel || !geteuid())))
        return sample_now(settings);
    const struct daemon_options query = {&target, settings->since_ns,
                                         now ? settings->duration_ns ?: DEFAULT_DURATION_NS : 0,
                                         settings->sampling.overhead};
    auto_error struct error *error = dump_daemon(&query, &settings->profile);
    bool no_daemon = error && error->code == ENOTCONN;
    return no_daemon && (now || of_kernel || target.pids.count) && !settings->since_ns
               ? sample_now(settings)
               : TAKE(error);
}

static const char *conflict_in(struct dump_settings *settings)
{
    const struct target_options *target = &settings->target;
    int kinds = kinds_named(target);
    if (!kinds && !wants_kernel(settings) && !first_binary(&settings->profile))
        return "name a process with --pid, or a --binary, --service, --cgroup or --kernel";
    if (kinds && wants_kernel(settings) && (settings->since_ns || settings->fleet.remote.url))
        return "stored counts of the kernel are not kept by process or by service";
    if (kinds > 1)
        return target->cgroup ? "--cgroup does not go with --pid or --service"
                              : "--pid does not go with --service";
    if (target->no_children && !target->pids.count)
        return "--no-children needs --pid";
    if (samples_now(settings) && !kinds && !wants_kernel(settings))
        return "--duration and the options of sampling need --pid, --service, --cgroup or --kernel";
    if (samples_now(settings) && settings->since_ns)
        return "--since does not go with --duration, --cgroup or the options of sampling";
    if (settings->fleet.remote.url && target->pids.count)
        return "--pid does not go with --from";
    if (settings->fleet.remote.url && samples_now(settings))
        return "--from does not go with --duration, --cgroup or the options of sampling";
    if (settings->fleet.remote.url && settings->profile.binaries.debug_file &&
        !first_binary(&settings->profile))
        return "with --from, --debug-file needs --binary";
    return release_options_conflict(&settings->fleet) ?: profile_options_finish(&settings->profile);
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
    .usage =
        "--pid PID [--duration TIME | --since TIME] [-o FILE] [--binary PATH | --all DIR]\n"
        "--binary PATH [--since TIME] [-o FILE]\n"
        "--service NAME [--duration TIME | --since TIME] [-o FILE] [--binary PATH | --all DIR]\n"
        "--cgroup PATH [--duration TIME] [-o FILE] [--binary PATH | --all DIR]\n"
        "--kernel [--duration TIME | --since TIME | --from URL] [-o FILE] [--binary VMLINUX]\n"
        "--from URL --binary PATH [--service NAME] [--since TIME] [-o FILE]\n"
        "--from URL --service NAME [--builds DIR] [--since TIME] [-o FILE | --all DIR]",
    .summary = "Write the profile of a process, a binary, a service or the kernel",
    .details =
        "The profile covers the executable with its own libraries, in a process and its children.\n"
        "With a daemon, it answers at once from what was collected. With --duration, or with\n"
        "no daemon, it samples the process now: by default for 10s, at up to 5% of its CPU\n"
        "time. Ctrl-C writes what there is. With --from, it adds up a fleet's counts: a service's\n"
        "newest builds are merged, and a build with no samples gets its predecessors'.",
    .groups = {{target_option_specs, offsetof(struct dump_settings, target)},
               {dump_option_specs, 0},
               {profile_option_specs, offsetof(struct dump_settings, profile)},
               {sampled_option_specs, offsetof(struct dump_settings, profile)},
               {sampling_option_specs, offsetof(struct dump_settings, sampling)},
               {release_option_specs, offsetof(struct dump_settings, fleet)},
               {remote_option_specs, offsetof(struct dump_settings, fleet.remote)}},
    .settings_size = sizeof(struct dump_settings),
    .run = run,
};
