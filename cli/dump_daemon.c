#include "cli/dump_daemon.h"

#include <sys/signalfd.h>

#include "cli/message.h"
#include "cli/profile_output.h"
#include "collect/session.h"
#include "daemon/protocol/query.h"
#include "elf/kernel.h"

static struct error *have_sampled(const struct daemon_options *options, const struct query *query,
                                  build_list *builds)
{
    sigset_t earlier = block_ending_signals(), ending;
    sigprocmask(SIG_BLOCK, NULL, &ending);
    auto_close int signals = signalfd(-1, &ending, SFD_CLOEXEC);
    if (isatty(STDERR_FILENO))
        say("sampling for %g s; Ctrl-C writes the profile", (double)options->duration_ns / 1e9);
    struct error *error =
        query_sample(query, options->duration_ns, options->overhead, signals, builds);
    if (error)
        sigprocmask(SIG_SETMASK, &earlier, NULL);
    return error;
}

static struct error *list_binaries(const struct query *query, const struct binary_names *names,
                                   build_list *builds)
{
    vector_for_each (name, names) {
        SCOPED(elf_file_free_guard) struct elf_file *binary = NULL;
        struct build_id id;
        TRY(elf_file_open(*name, &binary));
        TRY(elf_file_identity(binary, &id));
        TRY(query_totals(query, &id, builds));
    }
    return NULL;
}

/* A named executable's libraries are among the other files of the service in which it ran most. */
static struct error *list_service_of(const struct query *query, struct inputs *inputs)
{
    struct query service = *query;
    service.service = builds_service(&inputs->builds);
    if (!service.service)
        return NULL;
    TRY(query_totals(&service, NULL, &inputs->survey));
    vector_for_each (build, &inputs->survey)
        if (!build->is_executable && !builds_find(&inputs->builds, &build->id))
            builds_add_totals(&inputs->builds, build);
    return NULL;
}

static struct error *list(const struct query *query, const struct profile_options *profile,
                          struct inputs *inputs)
{
    if (query->processes || query->service)
        return query_totals(query, NULL, &inputs->builds);
    TRY(list_binaries(query, &profile->binaries.names, &inputs->builds));
    return list_service_of(query, inputs);
}

static struct error *no_counts(const struct daemon_options *options, const struct target *target,
                               const char *binary)
{
    if (options->duration_ns)
        return error_cure(error_new("%s gave no samples", target->name),
                          "Put it under load, and sample it for longer.");
    const char *lately = options->since_ns ? " from that time" : "";
    const char *service = options->target->service;
    if (service && !strcmp(service, KERNEL_SERVICE))
        return error_cure(
            error_new("the daemon has no counts of the kernel%s that you may see", lately),
            "It needs 'kernel = yes' under [sampling], and only root and its group "
            "see those. Or sample now, as root, with --duration 10s.");
    if (target->name)
        return error_cure(error_new("the daemon has no counts of %s%s", target->name, lately),
                          "Let it work for longer, or sample it now with --duration 10s.");
    return error_cure(error_new("the daemon has no counts of %s%s%s%s%s that you may see",
                                binary ?: "", binary && service ? " in " : "",
                                service ? "service " : "", service ?: "", lately),
                      "'sprofd list' shows what it has. Root and its group see every user's.");
}

struct error *dump_daemon(const struct daemon_options *options,
                          const struct profile_options *profile)
{
    /* Another user's executable cannot be opened, and the daemon decides whether that matters. */
    SCOPED(target_free) struct target target = {0};
    if (options->target->pids.count || options->duration_ns)
        TRY(target_open(&target, options->target, false));
    const struct query query = {target.pids.items,    target.pidfds.items,      target.pids.count,
                                target.with_children, options->target->service, options->since_ns};
    if (options->duration_ns || profile->all)
        TRY(target_check(&target, profile));

    SCOPED(inputs_free) struct inputs inputs = inputs_new();
    build_list *builds = &inputs.builds;
    TRY(options->duration_ns ? have_sampled(options, &query, builds)
        : profile->all       ? query_all_counts(&query, builds)
                             : list(&query, profile, &inputs));
    if (!builds_have_code(builds))
        return no_counts(options, &target, first_binary(profile));
    if (profile->all)
        return write_each(profile, builds);
    TRY(target_choose(&target, profile, builds));
    TRY(query_chosen_counts(&query, builds));
    vector_for_each (build, builds)
        if (build->role == BUILD_REQUIRED &&
            options_format(&profile->pipeline)->material != FROM_COUNTS)
            TRY(check_found(build));
    return write_chosen(profile, &inputs);
}
