#include "daemon/protocol/query.h"

#include "base/number.h"
#include "base/proc.h"
#include "collect/process.h"
#include "counts/outside.h"
#include "daemon/protocol/build_totals.h"
#include "elf/kernel.h"

/* Each call takes some of a user's allowance, so many builds are fetched with one. */
enum { MOST_SINGLE_CALLS = 8 };

static struct elf_file *open_within(pid_t pid, const char *path, const struct build_id *id)
{
    auto_free char *inside = string_format("/proc/%d/root%s", proc_live_thread(pid), path);
    return open_if_build(inside, id);
}

static void lend_path(void *context, const struct elf_file *file, bool is_executable)
{
    (void)is_executable;
    build_total_list *totals = context;
    vector_for_each (total, totals) {
        if (total->path)
            continue;
        auto_error struct error *mismatch = check_same_build(&total->id, file);
        total->path = mismatch ? NULL : string_copy(file->path);
    }
}

/* A path that the daemon withholds becomes the one at which a process has the build mapped, or
 * NULL. */
static void find_withheld_paths(const struct query *query, build_total_list *totals)
{
    bool lacks_any = false;
    vector_for_each (total, totals) {
        if (!*total->path)
            free(TAKE(total->path));
        lacks_any |= !total->path;
    }
    for (size_t i = 0; lacks_any && i < query->processes; i++)
        process_for_each_file(query->pids[i], lend_path, totals);
}

/* Within the processes' roots first, if there are any. */
static struct elf_file *find_file(const struct query *query, const struct sampled_build *build)
{
    struct elf_file *file = NULL;
    for (size_t i = 0; !file && i < query->processes; i++)
        file = open_within(query->pids[i], build->path, &build->id);
    return file ? file : open_if_build(build->path, &build->id);
}

static void add_total(const struct query *query, struct build_total *total, build_list *builds)
{
    builds_add_totals(builds, &(struct sampled_build){
                                  total->id, total->path, .is_executable = total->executable,
                                  .traces = total->totals.traces, .cpu_ns = total->totals.cpu_ns});
    struct sampled_build *build = builds_find(builds, &total->id);
    if (!build->service)
        build->service = TAKE(total->services.items->name);
    if (total->counts.path) { /* which has the path's own bytes, where a list has plain text */
        free(build->path);
        build->path = string_copy(total->counts.path);
    }
    if (total->counts.parts.count)
        build_take_counts(build, &total->counts);
    if (!build->file && build->path && !outside_name(&build->id))
        build->file = find_file(query, build);
}

static struct error *call(const struct query *query, const struct client_call *request,
                          build_list *builds)
{
    SCOPED(build_totals_free) build_total_list totals = {0};
    TRY(build_totals_fetch(request, &totals));
    find_withheld_paths(query, &totals);
    vector_for_each (total, &totals)
        add_total(query, total, builds);
    return NULL;
}

static struct error *ask(const struct query *query, const char *method, const struct build_id *id,
                         build_list *builds)
{
    json_auto_t *parameters =
        query_parameters(query->processes, id, query->service, query->since_ns);
    json_object_set_new(parameters, "outside", json_true());
    if (query->with_children)
        json_object_set_new(parameters, "children", json_true());
    for (size_t i = 0; i < MAX(query->processes, 1); i++) {
        int pidfd = query->processes ? query->pidfds[i] : -1;
        TRY(call(query, &(struct client_call){method, parameters, pidfd, -1}, builds));
    }
    return NULL;
}

struct error *query_totals(const struct query *query, const struct build_id *id, build_list *builds)
{
    return ask(query, "List", id, builds);
}

struct error *query_chosen_counts(const struct query *query, build_list *builds)
{
    size_t wanted = 0;
    vector_for_each (build, builds)
        wanted += build->role != BUILD_UNUSED && !build->counts.parts.count;
    if (wanted > MOST_SINGLE_CALLS && (query->processes || query->service))
        return query_all_counts(query, builds);
    for (size_t i = 0; i < builds->count; i++) {
        struct build_id id = builds->items[i].id;
        if (builds->items[i].role != BUILD_UNUSED && !builds->items[i].counts.parts.count)
            TRY(ask(query, "Dump", &id, builds));
    }
    return NULL;
}

struct error *query_all_counts(const struct query *query, build_list *builds)
{
    return ask(query, "Dump", NULL, builds);
}

struct error *query_sample(const struct query *query, uint64_t duration_ns, double overhead,
                           int hurry_fd, build_list *builds)
{
    json_t *pids = json_array();
    for (size_t i = 0; i < query->processes; i++)
        json_array_append_new(pids, json_integer(query->pids[i]));
    json_auto_t *parameters =
        json_pack("{s:o,s:o*,s:o,s:b,s:b}", "duration", json_count(duration_ns), "overheadPercent",
                  overhead > 0 ? json_real(overhead) : NULL, "pids", pids, "children",
                  query->with_children, "outside", true);
    return call(
        query, &(struct client_call){"Sample", parameters, query->pidfds[0], hurry_fd, duration_ns},
        builds);
}

struct error *check_found(const struct sampled_build *build)
{
    if (build->file)
        return NULL;
    if (is_kernel_path(build->path))
        return kernel_file_not_found(build);
    return error_cure(error_new("build %s is not at %s, where it ran, or you may not read it",
                                build_id_hex(&build->id).text,
                                build->path ?: "a path that you may see"),
                      "Name a copy of it with --binary, or write --format counts and convert "
                      "those where it is.");
}
