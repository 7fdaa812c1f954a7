#include "pipeline/binary_choice.h"

#include <inttypes.h>

#include "base/number.h"
#include "counts/outside.h"
#include "pipeline/archive.h"
#include "pipeline/own_code.h"

enum { BUILDS_NAMED = 4 };

/* An executable with fewer than one in this many of another's traces only started that one. One
 * that was built to be profiled gets the benefit of more doubt. */
enum { WRAPPER_RATIO = 2, PROFILABLE_WRAPPER_RATIO = 20 };

const char *debug_file_of(const struct binary_choice *choice, const char *const *name)
{
    return name == choice->names.items ? choice->debug_file : NULL;
}

/* Leaves `binary` NULL if the name is no path here. It may still name a file in a container, or a
 * library by its name alone. */
static struct error *open_named(const char *name, struct elf_file **binary)
{
    return access(name, F_OK) ? NULL : elf_file_open(name, binary);
}

bool takes_libraries(const struct pipeline_options *options, const struct binary_choice *choice)
{
    return !choice->no_libraries && options_format(options)->material == FROM_LINES;
}

static bool can_give_profile(const struct elf_file *file, const char *debug_file)
{
    auto_error struct error *error =
        file ? check_binary(&(struct pipeline_options){0}, file, debug_file) : NULL;
    return file && !error;
}

/* Such as a shell or an interpreter, which only runs the code that is to be profiled. */
static bool is_system_program(const struct sampled_build *build, const char *debug_file)
{
    return is_in_system_folder(build_path(build)) && !can_give_profile(build->file, debug_file);
}

struct error *check_choice(const struct pipeline_options *options,
                           const struct binary_choice *choice, const struct elf_file *executable,
                           const build_list *mapped)
{
    vector_for_each (name, &choice->names) {
        SCOPED(elf_file_free_guard) struct elf_file *named = NULL;
        TRY(open_named(*name, &named));
        if (named)
            TRY(check_binary(options, named, debug_file_of(choice, name)));
    }
    TRY(options_check(options));
    if (choice->names.count || !executable)
        return NULL;
    auto_error struct error *error = check_binary(options, executable, choice->debug_file);
    vector_for_each (build, mapped) {
        bool may_serve = build->is_executable ||
                         (takes_libraries(options, choice) && is_own_library(build, NULL));
        if (!error || (may_serve && can_give_profile(build->file, NULL)))
            return NULL;
    }
    return TAKE(error);
}

static struct error *not_sampled(const char *name, const build_list *builds)
{
    struct error *error = error_new("no sample fell in %s", name);
    const char *lead = "; the most fell in";
    for (size_t i = 0; i < MIN(builds->count, BUILDS_NAMED) && builds->items[i].traces; i++) {
        auto_free char *before = error->message;
        error->message =
            string_format("%s%s %s (%" PRIu64 ")", before, lead,
                          outside_name(&builds->items[i].id) ?: build_path(&builds->items[i]),
                          builds->items[i].traces);
        lead = ",";
    }
    return error_cure(error, "Choose a file with --binary, write all with --all DIR, or sample "
                             "while that code is busy.");
}

/* The program with the most CPU time, in the build that is installed if that has counts. */
static struct sampled_build *service_executable(const build_list *builds)
{
    struct sampled_build *busiest = NULL;
    vector_for_each (build, builds) {
        if (!build->is_executable ||
            (busiest && strcmp(build_path(build), build_path(busiest)) != 0))
            continue;
        if (build->file)
            return build;
        busiest = busiest ? busiest : build;
    }
    return busiest;
}

/* The build of the file that was started, or of the program that this one only starts. */
static struct error *find_program(const struct pipeline_options *options,
                                  const struct binary_choice *choice,
                                  const struct elf_file *executable, build_list *builds,
                                  struct sampled_build **program)
{
    if (executable)
        TRY(builds_add_file(builds, executable, program));
    else
        *program = service_executable(builds);
    bool is_linker = *program && is_dynamic_linker(build_path(*program));
    if (!is_linker && (options_format(options)->material != FROM_LINES ||
                       (*program && !is_system_program(*program, choice->debug_file))))
        return NULL;
    vector_for_each (build, builds) {
        if (is_linker ? build->file && is_program_file(build->file)
                      : build->is_executable && can_give_profile(build->file, choice->debug_file)) {
            *program = build;
            break;
        }
    }
    return NULL;
}

static void require(struct sampled_build *build, const char *debug_file)
{
    build->role = build->is_sampled ? BUILD_REQUIRED : BUILD_UNUSED;
    build->debug_file = debug_file;
}

/* The library may have been replaced since, and then its newer build stands for it. */
static bool is_superseded(const struct sampled_build *library, const build_list *builds)
{
    vector_for_each (other, builds)
        if (!library->file && other->file && !strcmp(build_path(other), build_path(library)))
            return true;
    return false;
}

/* A build machine has the libraries where it has the named executable. */
static void look_beside(const struct sampled_build *program, struct sampled_build *library)
{
    SCOPED(path_list_free) path_list places = {0};
    add_places_beside(program->file->path, build_path(library), &places);
    struct elf_file *copy = open_first_build(&places, &library->id);
    if (copy) {
        elf_file_free(library->file);
        library->file = copy;
    }
}

/* Returns their CPU time. `program` may be NULL. */
static uint64_t add_libraries(const struct sampled_build *program, bool is_named,
                              build_list *builds)
{
    uint64_t cpu_ns = 0;
    vector_for_each (build, builds) {
        if (build->role != BUILD_UNUSED || !build->is_sampled || build == program)
            continue;
        if (is_named && program->file)
            look_beside(program, build);
        if (is_own_library(build, program ? build_path(program) : NULL) &&
            !is_superseded(build, builds)) {
            build->role = BUILD_OPTIONAL;
            cpu_ns = saturating_add(cpu_ns, build->cpu_ns);
        }
    }
    return cpu_ns;
}

static struct error *choose_program(const struct pipeline_options *options,
                                    const struct binary_choice *choice,
                                    const struct elf_file *executable, build_list *builds)
{
    struct sampled_build *program = NULL;
    TRY(find_program(options, choice, executable, builds, &program));
    if (program)
        require(program, choice->debug_file);
    bool is_own = program && !is_system_program(program, choice->debug_file);
    uint64_t libraries_ns = takes_libraries(options, choice)
                                ? add_libraries(is_own ? program : NULL, false, builds)
                                : 0;
    /* An executable that does most of the work must not be left out for a library's sake. */
    if (program && program->role && libraries_ns > (is_own ? program->cpu_ns : 0))
        program->role = is_own ? BUILD_OPTIONAL : BUILD_UNUSED;
    if (builds_first_used(builds))
        return NULL;
    return not_sampled(program && program->file ? program->file->path : "an executable", builds);
}

/* Leaves `build` NULL if the name is no path here, and no sampled file has it. */
static struct error *find_named(const char *name, build_list *builds, struct sampled_build **build)
{
    SCOPED(elf_file_free_guard) struct elf_file *named = NULL;
    TRY(open_named(name, &named));
    *build = builds_find_named(builds, name);
    return named ? builds_add_file(builds, named, build) : NULL;
}

static struct error *choose_named(const struct pipeline_options *options,
                                  const struct binary_choice *choice,
                                  const struct elf_file *executable, build_list *builds)
{
    SCOPED(vector_free) VECTOR(const char *) unsampled = {0};
    struct build_id started = {0}, program = {0};
    if (executable)
        TRY(elf_file_identity(executable, &started));
    vector_for_each (name, &choice->names) {
        struct sampled_build *build = NULL;
        TRY(find_named(*name, builds, &build));
        /* A program may leave all of its work to its libraries. */
        bool has_run = build && (build->is_sampled || build_id_equal(&build->id, &started));
        if (!has_run) {
            vector_push(&unsampled, *name);
            continue;
        }
        require(build, debug_file_of(choice, name));
        if (build->is_executable || (build->file && is_program_file(build->file)))
            program = build->id;
    }
    if (program.size && takes_libraries(options, choice))
        add_libraries(builds_find(builds, &program), true, builds);
    if (!builds_first_used(builds))
        return not_sampled(choice->names.items[0], builds);
    vector_for_each (name, &unsampled)
        options_notify(options, error_new("warning: no sample fell in %s", *name));
    return NULL;
}

struct error *choose_builds(const struct pipeline_options *options,
                            const struct binary_choice *choice, const struct elf_file *executable,
                            build_list *builds)
{
    builds_sort(builds);
    return choice->names.count ? choose_named(options, choice, executable, builds)
                               : choose_program(options, choice, executable, builds);
}

struct error *choose_further_program(const struct pipeline_options *options,
                                     const struct binary_choice *choice,
                                     const struct elf_file *executable, build_list *builds)
{
    if (choice->names.count || options_format(options)->material != FROM_LINES)
        return NULL;
    struct sampled_build *build = NULL;
    TRY(builds_add_file(builds, executable, &build));
    if (build->is_sampled && build->role == BUILD_UNUSED && !is_system_program(build, NULL))
        build->role = BUILD_OPTIONAL;
    return NULL;
}

const struct elf_file *command_executable(const struct binary_choice *choice,
                                          const build_list *builds, const struct elf_file *own)
{
    struct build_id id = {0};
    auto_error struct error *error = own ? elf_file_identity(own, &id) : NULL;
    const struct sampled_build *busiest = NULL, *first = builds_find(builds, &id);
    vector_for_each (build, builds)
        if (build->is_executable && (!busiest || build->traces > busiest->traces))
            busiest = build;
    if (!first || !busiest)
        return busiest ? busiest->file : own;
    uint64_t ratio = busiest->traces / MAX(1, first->traces);
    bool is_wrapper =
        ratio >= WRAPPER_RATIO && (!can_give_profile(first->file, choice->debug_file) ||
                                   (ratio >= PROFILABLE_WRAPPER_RATIO &&
                                    can_give_profile(busiest->file, choice->debug_file)));
    return is_wrapper ? busiest->file : first->file;
}
