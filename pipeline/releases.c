#include "pipeline/releases.h"

#include "base/quantity.h"
#include "counts/mixture.h"
#include "counts/outside.h"
#include "pipeline/release_weights.h"

/* Each build that is not found takes time. */
enum { MAX_MISSING_BUILDS = 10 };

/* The releases of one file that are merged, the newest first. */
struct merged {
    struct gathered gathered[MAX_MERGED_RELEASES];
    struct found_build found[MAX_MERGED_RELEASES]; /* without a binary, only counts are written */
    size_t count;
    const char *library_path; /* NULL unless it is a library that can be spared */
    struct error *refusal;    /* of its newest release that was not found */
};

static void merged_free(struct merged *merged)
{
    for (size_t i = 0; i < MAX_MERGED_RELEASES; i++) {
        gathered_free(&merged->gathered[i]);
        elf_file_free(merged->found[i].binary);
    }
    error_free(merged->refusal);
}

void release_search_free(struct release_search *search)
{
    archive_free(&search->archive);
    vector_free(&search->releases);
}

static enum material material_of(const struct release_search *search)
{
    return options_format(search->options)->material;
}

struct error *read_catalog(struct release_search *search)
{
    if (!search->has_catalog)
        TRY(catalog_read(search->fleet, &search->selection, &search->releases));
    search->has_catalog = true;
    return NULL;
}

static struct error *gather(struct release_search *search, const struct build_id *id,
                            struct gathered *gathered)
{
    gathered_free(gathered);
    *gathered = (struct gathered){0};
    return fleet_gather(search->fleet, id, &search->selection, search->max_share, gathered);
}

/* Takes the release if it has such counts, and its binary can be found or is not needed. */
static struct error *try_release(struct release_search *search, const struct release *release,
                                 struct merged *merged)
{
    struct gathered *gathered = &merged->gathered[merged->count];
    TRY(gather(search, &release->build, gathered));
    if (!gathered->hosts)
        return NULL;
    auto_error struct error *error =
        material_of(search) == FROM_COUNTS
            ? NULL
            : archive_find(&search->archive, &release->build, gathered->path, search->options,
                           &merged->found[merged->count]);
    if (error)
        options_notify(search->options, error_new("left out %s", error->message));
    *(error ? &search->missing_builds : &merged->count) += 1;
    return NULL;
}

/* Fetches no counts of a library that cannot be found. */
static struct error *try_library_release(struct release_search *search,
                                         const struct release *release, struct merged *merged)
{
    struct found_build *found = &merged->found[merged->count];
    elf_file_free(TAKE(found->binary));
    auto_error struct error *error = archive_find(&search->archive, &release->build,
                                                  merged->library_path, search->options, found);
    if (error) {
        merged->refusal = merged->refusal ? merged->refusal : TAKE(error);
        return NULL;
    }
    TRY(gather(search, &release->build, &merged->gathered[merged->count]));
    merged->count += merged->gathered[merged->count].hosts > 0;
    return NULL;
}

static struct error *take_newest(struct release_search *search, const struct key_word *file,
                                 struct merged *merged)
{
    TRY(read_catalog(search));
    SCOPED(vector_free) release_list line = {0};
    vector_for_each (release, &search->releases)
        if (!strcmp(release->file.text, file->text))
            vector_push(&line, *release);
    size_t wanted = material_of(search) == FROM_LINES ? MAX_MERGED_RELEASES : 1;
    size_t most_missing = search->missing_builds + MAX_MISSING_BUILDS;
    for (size_t i = 0;
         i < line.count && merged->count < wanted && search->missing_builds < most_missing; i++) {
        TRY(catalog_next_newest(search->fleet, &search->selection, &line, i));
        TRY((merged->library_path ? try_library_release : try_release)(search, &line.items[i],
                                                                       merged));
    }
    return NULL;
}

static void describe(const struct release_search *search, const struct gathered *build,
                     double share, size_t builds)
{
    auto_free char *age = time_ago(build->end_ns);
    auto_free char *part =
        builds > 1 ? string_format("; %.0f%% of the profile", 100 * share) : string_copy("");
    options_notify(search->options,
                   error_new("build %.12s: %.1f s of CPU time on %zu host%s, until %s ago%s",
                             build_id_hex(&build->build).text, (double)build->totals.cpu_ns / 1e9,
                             build->hosts, build->hosts == 1 ? "" : "s", age, part));
    if (build->capped_hosts)
        options_notify(search->options,
                       error_new("capped the share of %zu host%s; %s had %.0f%% of the CPU time",
                                 build->capped_hosts, build->capped_hosts == 1 ? "" : "s",
                                 build->busiest_host, 100 * build->busiest_share));
}

static char *busiest_service(const struct gathered *gathered)
{
    const struct service_time *most = gathered->services.items;
    vector_for_each (service, &gathered->services)
        most = service->totals.cpu_ns > most->totals.cpu_ns ? service : most;
    return most ? string_copy(most->name) : NULL;
}

static void add_merged(const struct release_search *search, struct merged *merged,
                       build_list *builds)
{
    struct release_weight weights[MAX_MERGED_RELEASES];
    for (size_t i = 0; i < merged->count; i++)
        weights[i] = (struct release_weight){
            merged->gathered[i].totals.samples, counts_have_branches(&merged->gathered[i].counts),
            merged->found[i].binary ? merged->found[i].binary->machine : 0};
    weigh_releases(weights, merged->count);
    enum build_role role = merged->library_path ? BUILD_OPTIONAL : BUILD_REQUIRED;
    for (size_t i = 0; i < merged->count; i++) {
        struct gathered *gathered = &merged->gathered[i];
        describe(search, gathered, weights[i].share, merged->count);
        struct sampled_build *build = builds_add(builds, &gathered->build, gathered->path);
        if (weights[i].share == 0 || build->role != BUILD_UNUSED) /* as under another name */
            continue;
        build_take_counts(build, &gathered->counts);
        build->is_executable = gathered->executable;
        build->service = build->service ? build->service : busiest_service(gathered);
        build->role = role;
        role = BUILD_OLDER;
        build->weight = weights[i].factor;
        build->file = TAKE(merged->found[i].binary);
        build->debug_file = merged->found[i].debug_file;
    }
}

struct error *add_library_releases(struct release_search *search, const char *path,
                                   build_list *builds, struct error **refusal)
{
    SCOPED(merged_free) struct merged merged = {.library_path = path};
    struct key_word file = key_word_of(basename(path));
    TRY(take_newest(search, &file, &merged));
    add_merged(search, &merged, builds);
    *refusal = merged.count ? NULL : TAKE(merged.refusal);
    return NULL;
}

struct error *add_file_releases(struct release_search *search, const struct key_word *file,
                                build_list *builds)
{
    SCOPED(merged_free) struct merged merged = {0};
    TRY(take_newest(search, file, &merged));
    add_merged(search, &merged, builds);
    return NULL;
}

static struct error *main_program(struct release_search *search, struct key_word *file)
{
    TRY(read_catalog(search));
    return catalog_main_program(search->fleet, &search->selection, &search->releases, file);
}

static bool has_file(const release_list *releases, const struct key_word *file)
{
    vector_for_each (release, releases)
        if (!strcmp(release->file.text, file->text))
            return true;
    return false;
}

/* A program may be installed under another name than it is built with, and then only its service
 * tells which it is. A library must not get that service's program. */
static struct error *add_predecessors(struct release_search *search, const char *path,
                                      const struct build_id *id, build_list *builds)
{
    TRY(read_catalog(search));
    struct key_word file = key_word_of(basename(path));
    if (search->selection.service && !has_file(&search->releases, &file) &&
        !strstr(file.text, ".so"))
        TRY(main_program(search, &file));
    SCOPED(merged_free) struct merged merged = {0};
    TRY(take_newest(search, &file, &merged));
    if (!merged.count)
        return NULL;
    auto_free char *age = time_ago(merged.gathered->start_ns);
    options_notify(search->options,
                   error_new("%s (build %.12s) has no samples yet, so this is the profile of its "
                             "predecessor %s (build %.12s, sampled since %s ago); it is stale "
                             "wherever the source has changed",
                             path, build_id_hex(id).text, merged.gathered->path,
                             build_id_hex(&merged.gathered->build).text, age));
    add_merged(search, &merged, builds);
    return NULL;
}

static struct error *add_binary_releases(struct release_search *search, const char *path,
                                         const char *debug_file, build_list *builds)
{
    SCOPED(merged_free) struct merged merged = {.found = {{.debug_file = debug_file}}, .count = 1};
    struct build_id id;
    TRY(elf_file_open(path, &merged.found->binary));
    TRY(elf_file_identity(merged.found->binary, &id));
    TRY(gather(search, &id, merged.gathered));
    if (merged.gathered->hosts)
        add_merged(search, &merged, builds);
    else if (material_of(search) >= FROM_FUNCTIONS)
        TRY(add_predecessors(search, path, &id, builds));
    return NULL;
}

struct error *choose_releases(struct release_search *search, const struct binary_choice *choice,
                              build_list *builds)
{
    struct key_word file = {0};
    vector_for_each (name, &choice->names) {
        file = key_word_of(basename(*name));
        TRY(search->selection.service && access(*name, F_OK)
                ? add_file_releases(search, &file, builds)
                : add_binary_releases(search, *name, debug_file_of(choice, name), builds));
    }
    if (choice->names.count)
        return NULL;
    TRY(main_program(search, &file));
    return add_file_releases(search, &file, builds);
}

struct error *list_files(struct release_search *search, file_list *files)
{
    TRY(read_catalog(search));
    SCOPED(table_free)
    struct table seen = {.key_size = sizeof(struct key_word),
                         .entry_size = sizeof(struct key_word)};
    vector_for_each (release, &search->releases) {
        bool added;
        table_insert(&seen, &release->file, &added);
        if (added && !outside_name(&release->build))
            vector_push(files, release->file);
    }
    return NULL;
}

struct error *no_releases(const struct release_search *search, const char *binary)
{
    const struct selection *selection = &search->selection;
    const char *service = selection->service;
    auto_free char *subject =
        string_format("%s%s%s%s", binary ?: "", binary && service ? " in " : "",
                      service ? "service " : "", service ?: "");
    if (search->missing_builds)
        return error_cure(error_new("none of the sampled builds of %s can be found", subject),
                          "Keep each release's unstripped binary in a folder, and name that with "
                          "--builds.");
    return error_cure(error_new("%s has no counts of %s%s%s", search->fleet->bucket->url, subject,
                                selection->from_ns ? " from that time" : "",
                                selection->labels.count ? " with those labels" : ""),
                      "'sprofd list --from URL' shows what it has.");
}
