#include "cli/service_survey.h"

#include "base/number.h"
#include "base/shell.h"
#include "counts/outside.h"
#include "elf/kernel.h"
#include "pipeline/binary_choice.h"
#include "pipeline/time_spent.h"
#include "symbolmap/debug_access.h"
#include "toolchain/profile_use.h"

#define MINOR_SHARE 0.01

/* With less of the time in its own code, even a good profile saves a service only a few percent. */
#define LEAST_OWN_SHARE 0.2

static int compare_services(const void *left, const void *right)
{
    const struct surveyed_service *a = left, *b = right;
    return ORDER(b->cpu_ns, a->cpu_ns) ?: strcmp(a->name, b->name);
}

static void add_time(struct surveyed_service *service, const struct build_id *id, uint64_t cpu_ns)
{
    service->cpu_ns = saturating_add(service->cpu_ns, cpu_ns);
    if (outside_place(id) == OUTSIDE_KERNEL)
        service->kernel_ns = cpu_ns;
}

/* Returns the CPU time of all. */
static double add_up_times(const build_total_list *builds, service_survey *survey)
{
    SCOPED(string_pool_free) struct string_pool names = {0};
    double all_ns = 0;
    vector_for_each (build, builds) {
        vector_for_each (share, &build->services) {
            uint32_t position = string_pool_add(&names, share->name, strlen(share->name));
            struct surveyed_service *service = position < survey->count
                                                   ? &survey->items[position]
                                                   : vector_push(survey, {share->name});
            add_time(service, &build->id, share->totals.cpu_ns);
            /* The time in the kernel's files is mostly that of the other services again. */
            all_ns += is_kernel_path(build->path) ? 0 : (double)share->totals.cpu_ns;
        }
    }
    return all_ns;
}

static const struct service_share *share_in(const struct build_total *build, const char *service)
{
    vector_for_each (share, &build->services)
        if (!strcmp(share->name, service))
            return share;
    return NULL;
}

static void add_build(const struct build_total *total, const struct service_share *share,
                      build_list *builds)
{
    struct sampled_build *build = builds_add(builds, &total->id, *total->path ? total->path : NULL);
    build->is_executable = total->executable;
    build->is_sampled = true;
    build->traces = share->totals.traces;
    build->cpu_ns = share->totals.cpu_ns;
}

/* Only a fleet tells when a build last ran. */
static bool is_replaced(const struct build_total *build, const char *service,
                        const build_total_list *builds)
{
    vector_for_each (other, builds)
        if (other->end_ns > build->end_ns && !strcmp(other->path, build->path) &&
            share_in(other, service))
            return true;
    return false;
}

/* Gives roles as `dump --service` does. A service without a program of its own has none. */
static void choose(const build_total_list *totals, const char *service, build_list *all,
                   build_list *current)
{
    vector_for_each (total, totals) {
        const struct service_share *share = share_in(total, service);
        if (share)
            add_build(total, share, all);
        if (share && !outside_name(&total->id) && !is_replaced(total, service, totals))
            add_build(total, share, current);
    }
    vector_for_each (build, current)
        error_free(build_open(build));
    error_free(
        choose_builds(&(struct pipeline_options){0}, &(struct binary_choice){0}, NULL, current));
}

static struct error *judge(const struct list_source *source, const build_total_list *totals,
                           const build_list *chosen, struct surveyed_service *service)
{
    struct steadiness sum = {0};
    vector_for_each (total, totals) {
        const struct sampled_build *build = builds_find(chosen, &total->id);
        struct steadiness one = {0};
        if (build && build->role != BUILD_UNUSED)
            TRY(list_source_steadiness(source, total, share_in(total, service->name), &one));
        steadiness_add(&sum, one);
    }
    service->verdict = verdict_of(sum);
    return NULL;
}

static struct error *check_profile_use(const void *binary)
{
    SCOPED(symbolizer_free_guard) struct symbolizer *symbolizer = NULL;
    TRY(symbolizer_open(binary, (struct symbolizer_options){.symbols_are_enough = true},
                        &symbolizer));
    return shows_profile_use(symbolizer) ? NULL : error_new("it shows no profile");
}

static void inspect(const struct elf_file *binary, struct surveyed_service *service)
{
    auto_error struct error *fault = check_binary(&(struct pipeline_options){0}, binary, NULL);
    service->can_be_profiled = fault ? ANSWER_NO : ANSWER_YES;
    auto_error struct error *unused = debug_access.run(
        &(struct debug_job){check_profile_use, binary, &(struct debug_source){binary}, 1});
    service->shows_profile = !unused;
}

static char *next_step(const struct list_source *source, const struct surveyed_service *service,
                       const struct time_spent *time)
{
    bool is_kernel = !strcmp(service->name, KERNEL_SERVICE);
    vector_for_each (file, &time->files)
        if (service->own_share < LEAST_OWN_SHARE && !file->is_used)
            return string_format("little to gain: %.0f%% of the time is in %s", 100 * file->share,
                                 file->name);
    if (service->can_be_profiled == ANSWER_NO)
        return string_copy(is_kernel ? "build with CONFIG_AUTOFDO_CLANG"
                                     : "build with $(sprofd flags), or give dump its --debug-file");
    if (!verdict_is_enough(service->verdict))
        return string_format("let it run about %u times as long", service->verdict.time_factor);
    auto_free char *name = shell_word(service->name), *url = shell_word(source->url ?: "");
    return string_format("%ssprofd dump%s%s %s%s%s -o sprofd.prof",
                         service->shows_profile ? "for each release: " : "",
                         source->url ? " --from " : "", source->url ? url : "",
                         is_kernel ? "--kernel" : "--service ", is_kernel ? "" : name,
                         service->can_be_profiled == ANSWER_YES ? "" : " --binary FILE");
}

static struct error *look_into(const struct list_source *source, struct surveyed_service *service)
{
    SCOPED(builds_free) build_list all = {0};
    SCOPED(builds_free) build_list chosen = {0};
    SCOPED(build_totals_free) build_total_list own = {0};
    TRY(list_source_of_service(source, service->name, &own));
    const build_total_list *totals = own.count ? &own : &source->builds;
    choose(totals, service->name, &all, &chosen);
    service->cpu_ns = service->kernel_ns = 0;
    vector_for_each (build, &all)
        add_time(service, &build->id, build->cpu_ns);
    TRY(judge(source, totals, &chosen, service));
    const struct sampled_build *program = builds_first_used(&chosen);
    if (program && program->path)
        service->program = string_copy(program->path);
    if (program && program->file)
        inspect(program->file, service);
    SCOPED(time_spent_free) struct time_spent time = time_spent_of(&all, &chosen);
    service->own_share = time.used_share;
    service->next_step = next_step(source, service, &time);
    return NULL;
}

struct error *service_survey_make(const struct list_source *source, service_survey *survey)
{
    double all_ns = add_up_times(&source->builds, survey);
    vector_for_each (service, survey)
        if (!(service->is_minor = (double)service->cpu_ns < MINOR_SHARE * all_ns))
            TRY(look_into(source, service));
    vector_sort(survey, compare_services);
    return NULL;
}

void service_survey_free(service_survey *survey)
{
    vector_for_each (service, survey) {
        free(service->program);
        free(service->next_step);
    }
    vector_free(survey);
}
