#include "pipeline/archive.h"

#include <fts.h>

#include "elf/kernel.h"
#include "pipeline/kernel_files.h"
#include "symbolmap/debuginfod.h"

static struct elf_file *open_with_identity(const char *path, struct build_id *id)
{
    SCOPED(elf_file_free_guard) struct elf_file *file = NULL;
    auto_error struct error *error = elf_file_open(path, &file);
    return error || (error = elf_file_identity(file, id)) ? NULL : TAKE(file);
}

static void scan_folder(struct archive *archive)
{
    archive->is_scanned = true;
    FTS *tree = fts_open((char *[]){(char *)archive->folder, NULL}, FTS_LOGICAL, NULL);
    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        struct build_id id = {0};
        SCOPED(elf_file_free_guard)
        struct elf_file *file =
            entry->fts_info == FTS_F ? open_with_identity(entry->fts_path, &id) : NULL;
        if (file)
            vector_push(&archive->files, {id, string_copy(entry->fts_path)});
    }
    if (tree)
        fts_close(tree);
}

void add_places_beside(const char *program, const char *ran_at, path_list *places)
{
    static const char *const folders[] = {"", "../lib/"};
    if (is_kernel_path(ran_at)) {
        add_module_places(program, ran_at, places);
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        auto_free char *name = string_format("%s%s", folders[i], basename(ran_at));
        vector_push(places, path_beside(program, name));
    }
}

static void list_places(struct archive *archive, const struct build_id *id, const char *ran_at,
                        path_list *places)
{
    if (archive->folder && !archive->is_scanned)
        scan_folder(archive);
    vector_for_each (file, &archive->files)
        if (build_id_equal(&file->id, id))
            vector_push(places, string_copy(file->path));
    SCOPED(path_list_free) path_list paths = build_id_paths(id);
    vector_for_each (path, &paths) {
        vector_push(places, string_copy(*path));
        vector_push(places, string_format("%s.debug", *path));
    }
    if (archive->beside)
        add_places_beside(archive->beside, ran_at, places);
    vector_push(places, string_copy(ran_at));
}

struct elf_file *archive_peek(struct archive *archive, const struct build_id *id, const char *path)
{
    SCOPED(path_list_free) path_list places = {0};
    list_places(archive, id, path, &places);
    return open_first_build(&places, id);
}

/* A debug file has the header of the code's section, and none of its bytes. */
static bool holds_code(const struct elf_file *file)
{
    SCOPED(elf_image_free_guard) struct elf_image *image = NULL;
    auto_error struct error *error = elf_image_of(file, &image);
    for (size_t i = 0; !error && i < image->sections.count; i++)
        if (!strcmp(image->sections.items[i].name, ".text"))
            return image->sections.items[i].stored.left;
    return !error;
}

struct attempt {
    const struct archive *archive;
    const struct build_id *id;
    const struct pipeline_options *options;
    struct found_build found;
    struct error *refusal; /* of the first copy that would not do */
};

static bool is_fit(struct attempt *attempt, const struct elf_file *binary, const char *debug_file)
{
    attempt->found.debug_file = debug_file;
    auto_error struct error *error = check_binary(attempt->options, binary, debug_file);
    bool fit = !error;
    if (!attempt->refusal)
        attempt->refusal = TAKE(error);
    return fit;
}

static void try_place(struct attempt *attempt, const char *path)
{
    SCOPED(elf_file_free_guard)
    struct elf_file *binary = attempt->found.binary ? NULL : open_if_build(path, attempt->id);
    if (!binary || !holds_code(binary))
        return;
    bool fit = is_fit(attempt, binary, NULL);
    vector_for_each (file, &attempt->archive->files)
        fit =
            fit || (build_id_equal(&file->id, attempt->id) && is_fit(attempt, binary, file->path));
    if (fit)
        attempt->found.binary = TAKE(binary);
}

struct error *archive_find(struct archive *archive, const struct build_id *id, const char *path,
                           const struct pipeline_options *options, struct found_build *found)
{
    SCOPED(path_list_free) path_list places = {0};
    list_places(archive, id, path, &places);
    struct attempt attempt = {archive, id, options};
    vector_for_each (place, &places)
        try_place(&attempt, *place);
    auto_free char *fetched = NULL;
    auto_error struct error *asking =
        attempt.found.binary ? NULL : debuginfod_fetch(DEBUGINFOD_EXECUTABLE, id, &fetched);
    if (fetched)
        try_place(&attempt, fetched);
    auto_error struct error *refusal = attempt.refusal;
    if (attempt.found.binary) {
        *found = attempt.found;
        return NULL;
    }
    const struct error *cause = refusal ? refusal : asking;
    return error_new("build %s of %s: %s", build_id_hex(id).text, path,
                     cause ? cause->message : "no copy of its binary was found");
}

void archive_free(struct archive *archive)
{
    vector_for_each (file, &archive->files)
        free(file->path);
    vector_free(&archive->files);
}
