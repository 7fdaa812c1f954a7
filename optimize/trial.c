#include "optimize/trial.h"

#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>

#include "optimize/bolt.h"

enum { OPEN_FOLDERS = 16 };

struct error *lab_open(struct lab *lab, const char *output_folder)
{
    lab->log_folder = string_format("%s/logs", output_folder);
    if ((mkdir(output_folder, 0777) && errno != EEXIST) ||
        (mkdir(lab->log_folder, 0777) && errno != EEXIST))
        return error_system(errno, "cannot make %s", lab->log_folder);
    /* The profile's path goes into CFLAGS, where no quoting works for every build system. */
    const char *temporary = getenv("TMPDIR");
    bool is_plain = temporary && *temporary == '/' && !strpbrk(temporary, " \t\n\"'$\\#;&");
    auto_free char *pattern = string_format("%s/sprofd-XXXXXX", is_plain ? temporary : "/tmp");
    if (!mkdtemp(pattern))
        return error_system(errno, "cannot make %s", pattern);
    lab->work_folder = TAKE(pattern);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void lab_close(struct lab *lab)
{
    if (lab->work_folder)
        nftw(lab->work_folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    vector_for_each (trial, &lab->trials) {
        free((*trial)->name);
        free((*trial)->log);
        free((*trial)->snapshot.folder);
        error_free((*trial)->failure);
        free(*trial);
    }
    vector_free(&lab->trials);
    free(lab->for_bolt.folder);
    free(lab->work_folder);
    free(lab->log_folder);
    project_free(&lab->project);
}

void lab_say(const struct lab *lab, const char *format, ...)
{
    auto_free char *text = FORMATTED(format);
    if (lab->progress)
        lab->progress(text);
}

struct trial *trial_new(struct lab *lab, struct recipe recipe)
{
    struct trial *trial = *vector_push(&lab->trials, NEW(struct trial));
    size_t number = lab->trials.count;
    *trial = (struct trial){recipe,
                            recipe_name(&recipe),
                            string_format("%s/%02zu.log", lab->log_folder, number),
                            {string_format("%s/%zu", lab->work_folder, number)}};
    unlink(trial->log); /* of an earlier search */
    return trial;
}

static struct error *variables_of(const struct lab *lab, const struct trial *trial,
                                  path_list *variables)
{
    json_auto_t *flags = json_array();
    TRY(recipe_flags(&trial->recipe, lab->toolchain.version, flags));
    *variables = build_variables(trial->recipe.compiler, flags);
    return NULL;
}

struct error *trial_sample(struct lab *lab, const struct trial *trial, const char *format,
                           const char *output)
{
    TRY(project_install(&lab->project, &trial->snapshot));
    SCOPED(vector_free) VECTOR(const char *) arguments = {0};
    const char *const start[] = {"/proc/self/exe", "record", "-o", output};
    for (size_t i = 0; i < ARRAY_SIZE(start); i++)
        vector_push(&arguments, start[i]);
    /* A format of addresses holds one file. */
    for (size_t i = 0; i < (format ? 1 : lab->project.binaries->count); i++) {
        vector_push(&arguments, "--binary");
        vector_push(&arguments, lab->project.binaries->items[i]);
    }
    if (format) {
        vector_push(&arguments, "--format");
        vector_push(&arguments, format);
    }
    vector_push(&arguments, "--");
    for (char *const *word = lab->workload.command; *word; word++)
        vector_push(&arguments, *word);
    vector_push(&arguments, NULL);
    struct run_request request = {(char *const *)arguments.items, .log = trial->log,
                                  lab->workload.timeout_ns, .keeps_root = true};
    return error_prefix(run_program(&request, NULL), "sampling");
}

char *lab_bolt_profile(const struct lab *lab)
{
    return string_format("%s/" BOLT_PROFILE, lab->work_folder);
}

/* BOLT works on addresses, so it needs samples of this very build. */
static struct error *prepare_for_bolt(struct lab *lab, const struct trial *trial,
                                      struct run_request request)
{
    auto_free char *bolt = find_bolt(), *profile = lab_bolt_profile(lab);
    auto_free char *counts = string_format("%s.counts", profile);
    TRY(trial_sample(lab, trial, "bolt", counts));
    TRY(bolt_aggregate(bolt, lab->project.products.items[0], counts, profile, request));
    lab->for_bolt.folder = string_format("%s/for-bolt", lab->work_folder);
    return project_keep(&lab->project, &lab->for_bolt);
}

static struct error *run_bolt(struct lab *lab, struct trial *trial, struct run_request request)
{
    auto_free char *bolt = find_bolt(), *profile = lab_bolt_profile(lab);
    auto_free char *input = snapshot_path(&lab->project, &lab->for_bolt, 0);
    auto_free char *output = snapshot_path(&lab->project, &trial->snapshot, 0);
    auto_free char *line = bolt_command(bolt, trial->recipe.post_link, input, profile, output);
    lab->project.installed = NULL;
    trial->snapshot.code_hash = 0; /* no other build has this code */
    return error_prefix(bolt_run(line, profile, request), "%s", bolt);
}

struct error *trial_build(struct lab *lab, struct trial *trial, uint64_t timeout_ns)
{
    SCOPED(path_list_free) path_list variables = {0};
    TRY(variables_of(lab, trial, &variables));
    struct run_request request = {.variables = variables.items, trial->log, timeout_ns};
    if (trial->recipe.post_link == POST_LINK_BOLT_HUGE) {
        TRY(project_install(&lab->project, &lab->for_bolt));
        TRY(project_keep(&lab->project, &trial->snapshot));
    } else {
        TRY(project_build(&lab->project, request, &trial->snapshot));
    }
    if (trial->recipe.post_link == POST_LINK_BOLT)
        TRY(prepare_for_bolt(lab, trial, request));
    return trial->recipe.post_link == POST_LINK_NONE ? NULL : run_bolt(lab, trial, request);
}

struct error *trial_check(struct lab *lab, struct trial *trial, uint64_t timeout_ns,
                          struct run_times *times)
{
    SCOPED(path_list_free) path_list variables = {0};
    TRY(variables_of(lab, trial, &variables));
    TRY(project_check(&lab->project, &trial->snapshot,
                      (struct run_request){.variables = variables.items, trial->log, timeout_ns}));
    return workload_run(&lab->workload, &trial->snapshot, trial->log, times);
}
