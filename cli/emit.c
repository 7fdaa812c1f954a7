#include "cli/emit.h"

#include <errno.h>
#include <inttypes.h>

#include "base/output.h"
#include "cli/formats.h"
#include "cli/message.h"
#include "loader/build_check.h"
#include "loader/code.h"
#include "loader/refusals.h"
#include "loader/repair.h"
#include "loader/tree.h"
#include "loader/versions.h"
#include "promote/shape.h"

#define FIELD(name) offsetof(struct emit_options, name)

const struct option_spec emit_option_specs[] = {
    {"output", 'o', "FILE", option_text, FIELD(output), "write to this file; - is standard output"},
    {"binary", 0, "PATH", option_text, FIELD(binary), "the program or library to profile"},
    {"debug-file", 0, "PATH", option_text, FIELD(debug_file), "its debug info, if it is stripped"},
    {"format", 0, "NAME", option_format, FIELD(format), FORMAT_NAMES},
    {"raw", 0, NULL, option_flag, FIELD(raw), "count exactly as llvm-profgen does"},
    {"md5", 0, NULL, option_flag, FIELD(md5), "in extbinary, write names as MD5 hashes"},
    {"no-value-profile", 0, NULL, option_flag, FIELD(no_value_profile),
     "leave all call targets out"},
    {0},
};

static const struct format *format_of(const struct emit_options *options)
{
    return options->format ? options->format : default_format;
}

const char *emit_extension(const struct emit_options *options)
{
    return format_of(options)->extension;
}

static struct error *check_options(const struct emit_options *options)
{
    if (options->md5 && !format_of(options)->is_extbinary)
        return error_cure(error_new("only extbinary can hold MD5 names"),
                          "Add --format extbinary.");
    return NULL;
}

static struct error *open_symbolizer(const struct emit_options *options,
                                     const struct elf_file *binary, struct symbolizer **symbolizer)
{
    bool needs_lines = format_of(options)->material == FROM_LINES;
    struct error *error = symbolizer_open(
        binary, (struct symbolizer_options){options->debug_file, !needs_lines}, symbolizer);
    if (!error)
        return needs_lines ? build_fault(*symbolizer) : NULL;
    if (error->code != ENODATA)
        return error;
    auto_free char *name = shell_word(basename(binary->path));
    return error_cure(
        error,
        "%s Or write '--format counts -o %s.counts' here, and where the debug info is "
        "run 'sprofd convert --binary %s -o %s.prof %s.counts'.",
        error->cure, name, name, name, name);
}

struct error *emit_check(const struct emit_options *options, const struct elf_file *binary)
{
    TRY(check_options(options));
    SCOPED(symbolizer_free_guard) struct symbolizer *symbolizer = NULL;
    return format_of(options)->material < FROM_FUNCTIONS
               ? NULL
               : open_symbolizer(options, binary, &symbolizer);
}

struct error *emit_advice(const struct emit_options *options, const struct elf_file *binary)
{
    SCOPED(symbolizer_free_guard) struct symbolizer *symbolizer = NULL;
    TRY(open_symbolizer(options, binary, &symbolizer));
    return build_weakness(symbolizer);
}

static struct error *no_samples(const char *path)
{
    struct error *error = path ? error_new("no sample fell in any function of %s", path)
                               : error_new("there are no samples to write");
    error->code = ENODATA;
    return error_cure(error, "Sample for longer, while the program is busy in that file's code.");
}

static struct error *write_output(const struct emit_options *options,
                                  const struct materials *materials)
{
    const struct format *format = format_of(options);
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, options->output));
    if (!format->is_text && isatty(fileno(output.stream)))
        return error_cure(error_new("the format %s is not for a terminal", format->name),
                          "Name a file with -o.");
    TRY(format->write(materials, output.stream));
    return output_commit(&output);
}

static struct error *write_profile(const struct emit_options *options, struct profile *profile,
                                   struct symbolizer *symbolizer, struct emit_summary *summary)
{
    const struct format *format = format_of(options);
    if (profile->has_hashed_names && !format->is_extbinary)
        return error_cure(error_new("the profile has only the MD5 hashes of its names"),
                          "Write it with --format extbinary.");
    if (!profile->nodes.count)
        return no_samples(NULL);
    if (options->no_value_profile)
        table_free(&profile->targets);
    TRY(write_output(
        options,
        &(struct materials){.profile = profile, .symbolizer = symbolizer, .md5 = options->md5}));
    summary->density = profile_density(profile);
    summary->for_compiler = format->material == FROM_LINES;
    table_for_each (const struct profile_node, node, &profile->nodes)
        summary->functions += node->key.parent == PROFILE_NO_PARENT;
    return NULL;
}

/* The first `current_nodes` are those of the binary that was sampled. */
static void keep_one_version(struct profile *sum, size_t current_nodes)
{
    if (!sum->has_probes)
        return;
    struct version_losses losses;
    struct profile kept = profile_of_one_version(sum, current_nodes, &losses);
    if (losses.functions)
        say("warning: the checksums of %zu of %zu functions, such as %s, do not match between "
            "the inputs, nor does the number of call sites in %zu of them; dropped the %" PRIu64
            " of %" PRIu64 " counts that are not of %s",
            losses.functions, losses.all_functions, losses.example, losses.with_other_sites,
            losses.counts, losses.all_counts,
            current_nodes ? "the sampled binary's version" : "the most sampled version");
    profile_free(sum);
    *sum = kept;
}

static struct error *merge_profiles(struct profile *sampled, const struct profile *more)
{
    if (more->nodes.count && more->has_probes != sampled->has_probes)
        return refuse_mixed_locations();
    size_t current_nodes = sampled->nodes.count;
    profile_add(sampled, more);
    keep_one_version(sampled, current_nodes);
    return NULL;
}

static bool wants_repair(const struct emit_options *options, const struct flat_counts *flat)
{
    return !options->raw && format_of(options)->is_for_optimizer && repair_helps(flat);
}

static struct error *symbolize_and_write(const struct emit_options *options,
                                         const struct elf_file *binary, struct flat_counts *flat,
                                         struct context_list contexts, const struct profile *merged,
                                         struct emit_summary *summary)
{
    const struct format *format = format_of(options);
    if (merged->has_hashed_names)
        return refuse_mixed_names();
    SCOPED(symbolizer_free_guard) struct symbolizer *symbolizer = NULL;
    TRY(open_symbolizer(options, binary, &symbolizer));
    SCOPED(profile_free) struct profile profile = profile_new();
    struct symbolize_notes notes;
    /* Timer samples miss too many functions to call the rest cold. */
    struct symbolize_options wanted = {options->raw,
                                       format->is_extbinary && !flat_counts_are_timer_samples(flat),
                                       format->is_for_llvm || merged->has_probes, contexts};
    uint64_t scale = wants_repair(options, flat) ? repair_flow(symbolizer, flat) : 1;
    TRY(symbolize(symbolizer, flat, wanted, &profile, &notes));
    if (!notes.described && !notes.undeclared && !notes.undescribed && !notes.unprobed)
        return no_samples(binary->path);
    if (format->material == FROM_LINES) {
        TRY(sampled_fault(symbolizer, &notes));
        finish(error_prefix(sampled_weakness(symbolizer, &notes), "warning"));
        if (format->is_for_llvm && !options->raw && !options->no_value_profile)
            TRY(shape_sampled(&profile, symbolizer, flat));
        symbolizer_free(TAKE(symbolizer)); /* to make room for sorting the profile */
    }
    TRY(error_prefix(merge_profiles(&profile, merged), "%s", binary->path));
    TRY(write_profile(options, &profile, symbolizer, summary));
    summary->density /= (double)scale;
    return NULL;
}

static struct error *write_addresses(const struct emit_options *options,
                                     const struct elf_file *binary, const struct counts *counts,
                                     struct flat_counts *flat)
{
    if (binary && wants_repair(options, flat)) {
        SCOPED(symbolizer_free_guard) struct symbolizer *symbolizer = NULL;
        TRY(open_symbolizer(options, binary, &symbolizer));
        repair_flow(symbolizer, flat);
        TRY(symbolizer_failure(symbolizer));
    }
    return write_output(options, &(struct materials){counts, flat, binary});
}

static void report_dropped(const struct recording_totals *totals)
{
    if (totals->samples)
        say("read %" PRIu64 " samples with %" PRIu64 " branch records", totals->samples,
            totals->records);
    if (totals->in_kernel || totals->empty || totals->reversed || totals->impossible)
        say("dropped %" PRIu64 " kernel and %" PRIu64 " empty records, and %" PRIu64
            " reversed and %" PRIu64 " impossible ranges",
            totals->in_kernel, totals->empty, totals->reversed, totals->impossible);
}

/* Leaves all in `counts`. llvm-profgen checks the ranges of recordings, and trusts those that were
 * added up before, so --raw does too. */
static struct error *drop_impossible(const struct emit_options *options, struct inputs *inputs,
                                     const struct elf_file *binary)
{
    SCOPED(elf_image_free_guard) struct elf_image *image = NULL;
    TRY(code_check_machine(binary));
    TRY(elf_image_of(binary, &image));
    struct code code = {binary, image};
    if (!options->raw && format_of(options)->material != FROM_COUNTS)
        inputs->totals.impossible += code_drop_impossible_ranges(&code, &inputs->counts);
    inputs->totals.impossible += code_drop_impossible_ranges(&code, &inputs->recorded);
    counts_add(&inputs->counts, &inputs->recorded);
    counts_free(&inputs->recorded);
    report_dropped(&inputs->totals);
    return NULL;
}

static struct error *open_sampled_binary(const struct emit_options *options,
                                         const struct counts *counts, struct elf_file **binary)
{
    const char *path = options->binary ? options->binary : counts->path;
    if (!path)
        return error_cure(error_new("the counts do not name their binary"),
                          "Name it with --binary.");
    struct error *error = elf_file_open(path, binary);
    if (error && !options->binary)
        return error_cure(error, "Name a copy of the sampled build with --binary.");
    return error ? error : check_same_build(counts, *binary);
}

static struct error *emit_samples(const struct emit_options *options, struct inputs *inputs,
                                  struct emit_summary *summary)
{
    enum material material = format_of(options)->material;
    SCOPED(elf_file_free_guard) struct elf_file *opened = NULL;
    if (!inputs->binary && material != FROM_COUNTS)
        TRY(open_sampled_binary(options, &inputs->counts, &opened));
    const struct elf_file *binary = opened ? opened : inputs->binary;
    if (binary)
        TRY(drop_impossible(options, inputs, binary));
    SCOPED(flat_counts_free) struct flat_counts flat = counts_flatten(&inputs->counts);
    if (!flat.ranges.count && !flat.branches.count)
        return no_samples(binary ? binary->path : inputs->counts.path);
    if (!binary || material < FROM_FUNCTIONS)
        return write_addresses(options, binary, &inputs->counts, &flat);
    SCOPED(context_list_free) struct context_list contexts = {0};
    if (!options->raw && format_of(options)->is_for_llvm)
        contexts = counts_flatten_contexts(&inputs->counts);
    counts_free(&inputs->counts);
    return symbolize_and_write(options, binary, &flat, contexts, &inputs->profile, summary);
}

struct error *emit_inputs(const struct emit_options *options, struct inputs *inputs,
                          struct emit_summary *summary)
{
    TRY(check_options(options));
    const struct format *format = format_of(options);
    if (inputs->profile.nodes.count && format->material < FROM_FUNCTIONS)
        return error_cure(
            error_new("the format %s holds addresses, and a profile has none", format->name),
            "Convert counts or a recording instead.");
    struct emit_summary written = {0};
    if (inputs->counts.parts.count || inputs->recorded.parts.count) {
        TRY(emit_samples(options, inputs, &written));
    } else {
        keep_one_version(&inputs->profile, 0);
        TRY(write_profile(options, &inputs->profile, NULL, &written));
    }
    if (summary)
        *summary = written;
    return NULL;
}

struct error *emit_counts(const struct emit_options *options, const struct counts *counts,
                          const struct elf_file *binary, struct emit_summary *summary)
{
    SCOPED(inputs_free) struct inputs inputs = inputs_new(binary);
    counts_add(&inputs.counts, counts);
    return emit_inputs(options, &inputs, summary);
}
