#include "pipeline/builds.h"

#include <errno.h>

#include "base/number.h"
#include "counts/outside.h"
#include "elf/kernel.h"
#include "pipeline/kernel_files.h"

void builds_free(build_list *builds)
{
    vector_for_each (build, builds) {
        free(build->path);
        free(build->service);
        counts_free(&build->counts);
        counts_free(&build->unchecked);
        elf_file_free(build->file);
    }
    vector_free(builds);
}

struct sampled_build *builds_find(const build_list *builds, const struct build_id *id)
{
    vector_for_each (build, builds)
        if (build_id_equal(&build->id, id))
            return build;
    return NULL;
}

struct sampled_build *builds_add(build_list *builds, const struct build_id *id, const char *path)
{
    struct sampled_build *build = builds_find(builds, id);
    if (!build)
        build = vector_push(builds, {*id});
    if (!build->path && path)
        build->path = string_copy(path);
    return build;
}

struct error *builds_add_file(build_list *builds, const struct elf_file *file,
                              struct sampled_build **build)
{
    struct build_id id;
    TRY(elf_file_identity(file, &id));
    struct sampled_build *added = builds_add(builds, &id, file->path);
    if (added->file != file) {
        elf_file_free(TAKE(added->file));
        TRY(elf_file_from_fd(file->fd, file->path, &added->file));
    }
    *build = added;
    return NULL;
}

void builds_add_totals(build_list *builds, struct sampled_build *from)
{
    struct sampled_build *build = builds_add(builds, &from->id, from->path);
    build->is_sampled = true;
    build->is_executable |= from->is_executable;
    build->traces = saturating_add(build->traces, from->traces);
    build->cpu_ns = saturating_add(build->cpu_ns, from->cpu_ns);
    if (!build->file)
        build->file = TAKE(from->file);
}

struct sampled_build *builds_find_named(const build_list *builds, const char *name)
{
    vector_for_each (build, builds)
        if (build->path && (!strcmp(build->path, name) || !strcmp(basename(build->path), name)))
            return build;
    return NULL;
}

struct sampled_build *builds_first_used(const build_list *builds)
{
    vector_for_each (build, builds)
        if (build->role != BUILD_UNUSED)
            return build;
    return NULL;
}

const char *builds_service(const build_list *builds)
{
    vector_for_each (build, builds)
        if (build->is_executable && build->service)
            return build->service;
    return NULL;
}

bool builds_have_code(const build_list *builds)
{
    vector_for_each (build, builds)
        if (!outside_name(&build->id))
            return true;
    return false;
}

static int compare_builds(const void *left, const void *right)
{
    const struct sampled_build *a = left, *b = right;
    return a->cpu_ns != b->cpu_ns   ? ORDER(b->cpu_ns, a->cpu_ns)
           : a->traces != b->traces ? ORDER(b->traces, a->traces)
                                    : memcmp(&a->id, &b->id, sizeof a->id);
}

void builds_sort(build_list *builds)
{
    vector_sort(builds, compare_builds);
}

void build_take_counts(struct sampled_build *build, struct counts *counts)
{
    counts_move(&build->counts, counts);
    build->is_sampled = true;
    build->traces = counts_traces(&build->counts);
    build->cpu_ns = counts_cpu_ns(&build->counts);
    uint64_t most = 0;
    vector_for_each (part, &build->counts.parts) {
        if (part->traces >= most) {
            most = part->traces;
            build->source = part->source;
        }
    }
}

const char *build_path(const struct sampled_build *build)
{
    return build->path ? build->path : "unnamed";
}

struct error *check_same_build(const struct build_id *id, const struct elf_file *binary)
{
    struct build_id found;
    TRY(elf_file_identity(binary, &found));
    /* Stored counts of a Go binary may go by the hash of its code, and not by Go's own id. */
    struct build_id hash = found;
    if (!binary->build_id.size && !build_id_equal(&found, id))
        TRY(elf_file_code_hash(binary, &hash));
    if (build_id_equal(&hash, id))
        return NULL;
    return error_cure(error_new("the counts are of build %s, and %s is build %s",
                                build_id_hex(id).text, binary->path, build_id_hex(&found).text),
                      "Name the very build that was sampled with --binary.");
}

struct error *kernel_file_not_found(const struct sampled_build *build)
{
    return error_cure(error_new("build %s of the kernel's %s is in none of the usual places",
                                build_id_hex(&build->id).text, basename(build->path)),
                      "Name it with --binary. It is in the folder where the kernel was built, or "
                      "in the distribution's package of debug info.");
}

struct error *build_open(struct sampled_build *build)
{
    if (build->file)
        return NULL;
    if (!build->path)
        return error_cure(error_new("the counts do not name their binary"),
                          "Name it with --binary.");
    if (is_kernel_path(build->path))
        return (build->file = open_if_build(build->path, &build->id))
                   ? NULL
                   : kernel_file_not_found(build);
    SCOPED(elf_file_free_guard) struct elf_file *file = NULL;
    TRY(error_cure(elf_file_open(build->path, &file),
                   "Name a copy of the sampled build with --binary."));
    TRY(check_same_build(&build->id, file));
    build->file = TAKE(file);
    return NULL;
}

struct elf_file *open_first_build(const path_list *paths, const struct build_id *id)
{
    struct elf_file *file = NULL;
    vector_for_each (path, paths)
        file = file ? file : open_if_build(*path, id);
    return file;
}

struct elf_file *open_if_build(const char *path, const struct build_id *id)
{
    if (is_kernel_path(path)) {
        SCOPED(path_list_free) path_list places = usual_kernel_places(id, path);
        return open_first_build(&places, id);
    }
    SCOPED(elf_file_free_guard) struct elf_file *file = NULL;
    auto_error struct error *error = elf_file_open(path, &file);
    return error || (error = check_same_build(id, file)) ? NULL : TAKE(file);
}

bool is_fault_of_build(const struct error *error)
{
    return !error->code || error->code == ENODATA || error->code == ENOENT || error->code == EACCES;
}
