#include "cli/builds.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/number.h"
#include "cli/invoker.h"
#include "cli/message.h"
#include "report/density.h"

enum { BUILDS_NAMED = 4, SHORT_ID_DIGITS = 12 };

const struct option_spec all_option_specs[] = {
    {"all", 0, "DIR", option_text, offsetof(struct output_options, all),
     "write a profile for every sampled file"},
    {0},
};

static struct sampled_build *find_by_id(const build_list *builds, const struct build_id *id)
{
    vector_for_each (build, builds)
        if (build_id_equal(&build->counts.build_id, id))
            return build;
    return NULL;
}

void builds_add(build_list *builds, const struct counts *counts, const struct elf_file *file,
                bool is_executable)
{
    struct sampled_build *build = find_by_id(builds, &counts->build_id);
    if (!build)
        build = vector_push(builds, {0});
    counts_add(&build->counts, counts);
    build->file = file ? file : build->file;
    build->is_executable |= is_executable;
}

void builds_free(build_list *builds)
{
    vector_for_each (build, builds)
        counts_free(&build->counts);
    vector_free(builds);
}

const struct sampled_build *builds_find(const build_list *builds, const struct elf_file *file)
{
    struct build_id id;
    auto_error struct error *error = elf_file_identity(file, &id);
    return error ? NULL : find_by_id(builds, &id);
}

const char *output_options_conflict(const struct output_options *options)
{
    const struct emit_options *emit = &options->emit;
    return options->all && (emit->output || emit->binary || emit->debug_file)
               ? "--all does not go with -o, --binary or --debug-file"
               : NULL;
}

/* Leaves `binary` NULL if --binary is no path here. It may still name a file in a container, or a
 * library by its name alone. */
static struct error *open_named(const struct emit_options *options, struct elf_file **binary)
{
    return options->binary && !access(options->binary, F_OK)
               ? elf_file_open(options->binary, binary)
               : NULL;
}

struct error *builds_check(const struct output_options *options, const struct elf_file *executable)
{
    if (options->all) {
        TRY(invoker_make_folder(options->all));
        auto_free char *path = string_format("%s/%s", options->all, emit_extension(&options->emit));
        return output_check(path);
    }
    TRY(output_check(options->emit.output));
    SCOPED(elf_file_free_guard) struct elf_file *named = NULL;
    TRY(open_named(&options->emit, &named));
    const struct elf_file *binary = options->emit.binary ? named : executable;
    return binary ? emit_check(&options->emit, binary) : NULL;
}

static int compare_by_traces(const void *a, const void *b)
{
    return ORDER(counts_traces(&((const struct sampled_build *)b)->counts),
                 counts_traces(&((const struct sampled_build *)a)->counts));
}

static const char *path_of(const struct counts *counts)
{
    return counts->path ? counts->path : "unnamed";
}

static struct error *not_sampled(const char *name, const build_list *builds)
{
    struct error *error = error_new("no sample fell in %s", name);
    const char *lead = "; the most fell in";
    for (size_t i = 0; i < builds->count && i < BUILDS_NAMED; i++, lead = ",") {
        auto_free char *before = error->message;
        error->message =
            string_format("%s%s %s (%" PRIu64 ")", before, lead, path_of(&builds->items[i].counts),
                          counts_traces(&builds->items[i].counts));
    }
    return error_cure(error, "Choose a file with --binary, write all with --all DIR, or sample "
                             "while that code is busy.");
}

static const char *main_source(const struct counts *counts)
{
    const struct counts_part *most = counts->parts.items;
    vector_for_each (part, &counts->parts)
        if (part->traces > most->traces)
            most = part;
    return source_names[most->source];
}

void builds_report(const struct emit_options *options, const struct counts *counts,
                   const struct emit_summary *summary)
{
    const char *path = path_of(counts);
    double shortfall = density_time_factor(summary->density);
    auto_free char *verdict =
        !summary->for_compiler ? string_copy("")
        : shortfall <= 1
            ? string_copy(": enough")
            : string_format(": too few; sample about %.0f times as long", shortfall + 0.5);
    say("%" PRIu64 " %s samples of %s, from %.1f s of CPU time%s", counts_traces(counts),
        main_source(counts), path, (double)counts_cpu_ns(counts) / (double)SECOND, verdict);
    const char *compiler = summary->for_rustc ? "--compiler rustc " : "";
    if (!options->output || !strcmp(options->output, "-")) {
        if (summary->for_compiler)
            say("next: save the profile with -o FILE, and build with $(sprofd flags %sFILE)",
                compiler);
        return;
    }
    auto_free char *word = shell_word(options->output);
    if (summary->for_compiler)
        say("wrote %s; next: build again with $(sprofd flags %s%s)", options->output, compiler,
            word);
    else if (!strcmp(emit_extension(options), ".counts"))
        say("wrote %s; next: sprofd convert --binary PATH -o PROFILE %s", options->output, word);
    else
        say("wrote %s", options->output);
}

struct error *builds_write_one(const struct emit_options *options,
                               const struct sampled_build *build, const struct elf_file *binary)
{
    struct emit_summary summary = {0};
    TRY(emit_counts(options, &build->counts, binary ? binary : build->file, &summary));
    builds_report(options, &build->counts, &summary);
    return NULL;
}

/* Builds that share a name are told apart by their ids. */
static char *path_in_folder(const struct output_options *options, const build_list *builds,
                            const struct sampled_build *build)
{
    const char *name = basename(path_of(&build->counts)),
               *extension = emit_extension(&options->emit);
    vector_for_each (other, builds)
        if (other != build && !strcmp(basename(path_of(&other->counts)), name))
            return string_format("%s/%s-%.*s%s", options->all, name, SHORT_ID_DIGITS,
                                 build_id_hex(&build->counts.build_id).text, extension);
    return string_format("%s/%s%s", options->all, name, extension);
}

struct error *builds_unless_skipped(struct error *error)
{
    if (!error || (error->code && error->code != ENODATA && error->code != ENOENT))
        return error;
    say("skipped: %s", error->message);
    error_free(error);
    return NULL;
}

static struct error *write_all(const struct output_options *options, const build_list *builds)
{
    size_t written = 0;
    vector_for_each (build, builds) {
        auto_free char *path = path_in_folder(options, builds, build);
        struct emit_options one = options->emit;
        one.output = path;
        struct error *error = builds_write_one(&one, build, NULL);
        written += !error;
        TRY(builds_unless_skipped(error));
    }
    return written ? NULL
                   : error_cure(error_new("none of the sampled files gave a profile"),
                                "Build with the flags that 'sprofd flags' prints, or write "
                                "--format counts and convert those where the debug info is.");
}

static const struct sampled_build *find_by_name(const build_list *builds, const char *name)
{
    vector_for_each (build, builds)
        if (!strcmp(path_of(&build->counts), name) ||
            !strcmp(basename(path_of(&build->counts)), name))
            return build;
    return NULL;
}

struct error *builds_write(const struct output_options *options, const build_list *builds,
                           const struct elf_file *executable)
{
    vector_sort(builds, compare_by_traces);
    if (options->all)
        return write_all(options, builds);
    const char *name = options->emit.binary;
    SCOPED(elf_file_free_guard) struct elf_file *named = NULL;
    TRY(open_named(&options->emit, &named));
    const struct elf_file *binary = name ? named : executable;
    const struct sampled_build *build = binary ? builds_find(builds, binary)
                                        : name ? find_by_name(builds, name)
                                               : NULL;
    if (!build)
        return not_sampled(binary ? binary->path : name ? name : "an executable", builds);
    return builds_write_one(&options->emit, build, binary);
}
