#include "optimize/project.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/output.h"
#include "base/prefix.h"
#include "elf/needed.h"

void project_free(struct project *project)
{
    path_list_free(&project->products);
}

static char *joined(const char *own, const json_t *flags)
{
    char *text = string_copy(own);
    for (size_t i = 0; i < json_array_size(flags); i++) {
        auto_free char *before = text;
        text = string_format("%s%s%s", before, *before ? " " : "",
                             json_string_value(json_array_get(flags, i)));
    }
    return text;
}

path_list build_variables(const struct compiler *compiler, const json_t *flags)
{
    path_list variables = {0};
    for (const char *const *name = compiler ? compiler->variables : NULL; name && *name; name++) {
        auto_free char *value = joined(getenv(*name) ?: "", flags);
        vector_push(&variables, string_format("%s=%s", *name, value));
    }
    if (compiler == &rustc_compiler) {
        vector_push(&variables, string_copy("RUSTC_BOOTSTRAP=1")); /* for its -Z flags */
        /* By default, Cargo strips a release of the debug info that the flags ask for. */
        vector_push(&variables, string_copy("CARGO_PROFILE_RELEASE_STRIP=false"));
    }
    vector_push(&variables, NULL);
    return variables;
}

bool needs_level(const struct compiler *compiler)
{
    if (compiler != &clang_compiler && compiler != &gcc_compiler)
        return false;
    for (const char *const *name = compiler->variables; *name; name++) {
        auto_free char *own = string_format(" %s", getenv(*name) ?: "");
        if (strstr(own, " -O"))
            return false;
    }
    return true;
}

struct error *copy_file(const char *from, const char *to)
{
    auto_close int source = open(from, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (source < 0 || fstat(source, &status))
        return error_system(errno, "cannot read %s", from);
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, to));
    ssize_t sent;
    while ((sent = sendfile(fileno(output.stream), source, NULL, INT32_MAX)) > 0)
        continue;
    if (sent < 0 || fchmod(fileno(output.stream), status.st_mode & 0777))
        return error_system(errno, "cannot write %s", to);
    return output_commit(&output);
}

char *snapshot_path(const struct project *project, const struct snapshot *snapshot, size_t product)
{
    return string_format("%s/%s", snapshot->folder, basename(project->products.items[product]));
}

static bool has_product_named(const struct project *project, const char *path)
{
    vector_for_each (product, &project->products)
        if (!strcmp(basename(*product), basename(path)))
            return true;
    return false;
}

static void add_if_built_here(void *context, const char *path)
{
    struct project *project = context;
    auto_free char *here = realpath(".", NULL), *real_path = realpath(path, NULL);
    if (here && real_path && starts_with(real_path, here) && real_path[strlen(here)] == '/' &&
        !has_product_named(project, path))
        vector_push(&project->products, string_copy(path));
}

static struct error *open_product(const char *path, struct elf_file **file)
{
    return error_cure(error_prefix(elf_file_open(path, file), "after the build"),
                      "Give --binary the path of the program that the build makes.");
}

static struct error *find_products(struct project *project)
{
    vector_for_each (name, project->binaries) {
        if (has_product_named(project, *name))
            return error_cure(error_new("two binaries are called %s", basename(*name)),
                              "Name only one of them.");
        vector_push(&project->products, string_copy(*name));
    }
    for (size_t i = 0; i < project->products.count; i++) {
        SCOPED(elf_file_free_guard) struct elf_file *file = NULL;
        TRY(open_product(project->products.items[i], &file));
        elf_for_each_needed(file, add_if_built_here, project);
    }
    return NULL;
}

static struct error *add_hashes(const char *path, struct snapshot *snapshot)
{
    SCOPED(elf_file_free_guard) struct elf_file *file = NULL;
    SCOPED(elf_image_free_guard) struct elf_image *image = NULL;
    TRY(open_product(path, &file));
    TRY(elf_image_of(file, &image));
    vector_for_each (section, &image->sections) {
        uint64_t *hash = section->flags & SHF_EXECINSTR    ? &snapshot->code_hash
                         : strstr(section->name, "debug_") ? &snapshot->debug_hash
                                                           : NULL;
        if (hash)
            *hash = XXH3_64bits_withSeed(section->stored.next, section->stored.left, *hash);
    }
    return NULL;
}

struct error *project_build(struct project *project, struct run_request request,
                            struct snapshot *snapshot)
{
    project->installed = NULL;
    TRY(error_prefix(run_shell(project->build_command, request, NULL), "the build"));
    if (!project->products.count)
        TRY(find_products(project));
    return project_keep(project, snapshot);
}

struct error *project_keep(struct project *project, struct snapshot *snapshot)
{
    if (mkdir(snapshot->folder, 0777))
        return error_system(errno, "cannot make %s", snapshot->folder);
    for (size_t i = 0; i < project->products.count; i++) {
        auto_free char *copy = snapshot_path(project, snapshot, i);
        TRY(add_hashes(project->products.items[i], snapshot));
        TRY(copy_file(project->products.items[i], copy));
    }
    project->installed = snapshot;
    return NULL;
}

struct error *project_install(struct project *project, const struct snapshot *snapshot)
{
    if (project->installed == snapshot)
        return NULL;
    project->installed = NULL;
    for (size_t i = 0; i < project->products.count; i++) {
        auto_free char *copy = snapshot_path(project, snapshot, i);
        TRY(copy_file(copy, project->products.items[i]));
    }
    project->installed = snapshot;
    return NULL;
}

struct error *project_check(struct project *project, const struct snapshot *snapshot,
                            struct run_request request)
{
    if (!project->check_command)
        return NULL;
    TRY(project_install(project, snapshot));
    project->installed = NULL; /* a check may build again */
    return error_prefix(run_shell(project->check_command, request, NULL), "the check");
}
