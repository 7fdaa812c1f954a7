#include "cli/releases.h"

#include "cli/blend.h"
#include "cli/formats.h"
#include "cli/message.h"
#include "daemon/service.h"
#include "fleet/catalog.h"

/* Each capped host takes the memory of a sum, and each build that is not found takes time. */
enum { LEAST_MAX_SHARE = 5, MAX_MISSING_BUILDS = 10 };

static struct error *option_share(const char *text, void *field)
{
    TRY(option_percent(text, field));
    return *(double *)field < (double)LEAST_MAX_SHARE
               ? error_cure(error_new("'%s' is out of range", text), "Give %d to 100.",
                            LEAST_MAX_SHARE)
               : NULL;
}

#define FIELD(name) offsetof(struct release_options, name)

const struct option_spec release_option_specs[] = {
    {"builds", 0, "DIR", option_text, FIELD(builds), "where the binaries of earlier releases are"},
    {"max-share", 0, "PERCENT", option_share, FIELD(max_share),
     "the most that one host may weigh; by default 10"},
    {"optional", 0, NULL, option_flag, FIELD(optional), "succeed if the fleet has no profile"},
    {0},
};

const char *release_options_conflict(const struct release_options *options)
{
    return !options->remote.url && (options->builds || options->max_share > 0 || options->optional)
               ? "--builds, --max-share and --optional need --from"
               : remote_options_conflict(&options->remote);
}

struct dump {
    const struct release_options *options;
    const struct output_options *output;
    enum material material;
    char *service;
    struct selection selection;
    struct fleet *fleet;
    struct archive archive;
    release_list releases;
    size_t written, missing_builds;
};

static void dump_free(struct dump *dump)
{
    free(dump->service);
    fleet_free_guard(&dump->fleet);
    archive_free(&dump->archive);
    vector_free(&dump->releases);
}

static struct error *gather(struct dump *dump, const struct build_id *id, struct gathered *gathered)
{
    double percent = dump->options->max_share;
    return fleet_gather(dump->fleet, id, &dump->selection,
                        percent > 0 ? percent / 100 : DEFAULT_MAX_SHARE, gathered);
}

/* Adds the build if it has such counts, and its binary can be found or is not needed. */
static struct error *add_release(struct dump *dump, const struct release *release,
                                 struct blend *blend)
{
    SCOPED(gathered_free) struct gathered gathered = {0};
    TRY(gather(dump, &release->build, &gathered));
    if (!gathered.hosts)
        return NULL;
    struct found_build found = {0};
    auto_error struct error *error = dump->material == FROM_COUNTS
                                         ? NULL
                                         : archive_find(&dump->archive, &release->build,
                                                        gathered.path, &dump->output->emit, &found);
    if (error) {
        say("left out %s", error->message);
        dump->missing_builds++;
        return NULL;
    }
    blend->builds[blend->count++] = (struct ingredient){gathered, found};
    gathered = (struct gathered){0};
    return NULL;
}

static struct error *blend_newest(struct dump *dump, const struct key_word *file,
                                  struct blend *blend)
{
    SCOPED(vector_free) release_list line = {0};
    vector_for_each (release, &dump->releases)
        if (!strcmp(release->file.text, file->text))
            vector_push(&line, *release);
    size_t wanted = dump->material == FROM_LINES ? BLEND_MAX_BUILDS : 1;
    size_t most_missing = dump->missing_builds + MAX_MISSING_BUILDS;
    for (size_t i = 0;
         i < line.count && blend->count < wanted && dump->missing_builds < most_missing; i++) {
        TRY(catalog_next_newest(dump->fleet, &dump->selection, &line, i));
        TRY(add_release(dump, &line.items[i], blend));
    }
    return NULL;
}

static struct error *write_blend(struct dump *dump, struct blend *blend, const char *path)
{
    struct emit_options options = dump->output->emit;
    options.output = path;
    if (blend->count)
        TRY(blend_write(blend, &options));
    dump->written += blend->count > 0;
    return NULL;
}

static struct error *dump_file(struct dump *dump, const struct key_word *file, const char *path)
{
    SCOPED(blend_free) struct blend blend = {0};
    TRY(blend_newest(dump, file, &blend));
    struct error *error = write_blend(dump, &blend, path);
    return dump->output->all ? builds_unless_skipped(error) : error;
}

static struct error *dump_all(struct dump *dump)
{
    SCOPED(table_free)
    struct table files = {.key_size = sizeof(struct key_word),
                          .entry_size = sizeof(struct key_word)};
    vector_for_each (release, &dump->releases)
        table_insert(&files, &release->file, NULL);
    table_for_each (const struct key_word, file, &files) {
        auto_free char *path = string_format("%s/%s%s", dump->output->all, file->text,
                                             emit_extension(&dump->output->emit));
        TRY(dump_file(dump, file, path));
    }
    return NULL;
}

static struct error *dump_service(struct dump *dump)
{
    const struct output_options *output = dump->output;
    TRY(catalog_read(dump->fleet, &dump->selection, &dump->releases));
    if (output->all)
        return dump_all(dump);
    struct key_word file = {0};
    if (output->emit.binary)
        file = key_word_of(basename(output->emit.binary));
    else
        TRY(catalog_main_program(dump->fleet, &dump->selection, &dump->releases, &file));
    return dump_file(dump, &file, output->emit.output);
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
static struct error *dump_predecessors(struct dump *dump, const struct elf_file *binary,
                                       const struct build_id *id)
{
    TRY(catalog_read(dump->fleet, &dump->selection, &dump->releases));
    struct key_word file = key_word_of(basename(binary->path));
    if (dump->service && !has_file(&dump->releases, &file) && !strstr(file.text, ".so"))
        TRY(catalog_main_program(dump->fleet, &dump->selection, &dump->releases, &file));
    SCOPED(blend_free) struct blend blend = {0};
    TRY(blend_newest(dump, &file, &blend));
    if (blend.count) {
        const struct gathered *newest = &blend.builds->gathered;
        auto_free char *age = time_ago(newest->start_ns);
        say("%s (build %.12s) has no samples yet, so this is the profile of its predecessor %s "
            "(build %.12s, sampled since %s ago); it is stale wherever the source has changed",
            binary->path, build_id_hex(id).text, newest->path, build_id_hex(&newest->build).text,
            age);
    }
    return write_blend(dump, &blend, dump->output->emit.output);
}

static struct error *dump_binary(struct dump *dump)
{
    const struct emit_options *emit = &dump->output->emit;
    SCOPED(blend_free) struct blend blend = {{{.found.debug_file = emit->debug_file}}, 1};
    struct ingredient *build = blend.builds;
    struct build_id id;
    TRY(elf_file_open(emit->binary, &build->found.binary));
    TRY(elf_file_identity(build->found.binary, &id));
    TRY(gather(dump, &id, &build->gathered));
    if (build->gathered.hosts)
        return write_blend(dump, &blend, emit->output);
    return dump->material < FROM_FUNCTIONS ? NULL
                                           : dump_predecessors(dump, build->found.binary, &id);
}

static struct error *no_profile(const struct dump *dump)
{
    const char *binary = dump->output->emit.binary, *service = dump->service;
    auto_free char *subject =
        string_format("%s%s%s%s", binary ?: "", binary && service ? " in " : "",
                      service ? "service " : "", service ?: "");
    if (dump->missing_builds)
        return error_cure(error_new("none of the sampled builds of %s can be found", subject),
                          "Keep each release's unstripped binary in a folder, and name that with "
                          "--builds.");
    return error_cure(error_new("%s has no counts of %s%s%s", dump->fleet->bucket->url, subject,
                                dump->selection.from_ns ? " from that time" : "",
                                dump->selection.labels.count ? " with those labels" : ""),
                      "'sprofd list --from URL' shows what it has.");
}

struct error *releases_dump(const struct release_options *options, const char *service,
                            uint64_t since_ns, const struct output_options *output)
{
    SCOPED(dump_free)
    struct dump dump = {options, output, (output->emit.format ?: default_format)->material,
                        service_as_stored(service), .archive = {options->builds}};
    dump.selection = remote_selection(&options->remote, dump.service, since_ns);
    struct output_options place = *output;
    place.emit.binary = NULL; /* whose debug info is not needed if it has no samples */
    TRY(builds_check(&place, NULL));
    TRY(remote_open(&options->remote, &dump.fleet));
    const char *binary = output->emit.binary;
    TRY(binary && (!service || !access(binary, F_OK)) ? dump_binary(&dump) : dump_service(&dump));
    if (dump.written)
        return NULL;
    auto_error struct error *error = no_profile(&dump);
    if (!options->optional)
        return TAKE(error);
    finish(error_prefix(TAKE(error), "wrote no profile"));
    return NULL;
}
