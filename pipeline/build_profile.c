#include "pipeline/build_profile.h"

#include <errno.h>

#include "counts/kernel.h"
#include "counts/mixture.h"
#include "elf/kernel.h"
#include "loader/flow/repair.h"
#include "loader/stubs.h"
#include "loader/timer_samples.h"
#include "promote/shape.h"
#include "toolchain/build_check.h"

struct build_profile build_profile_new(void)
{
    return (struct build_profile){.profile = profile_new()};
}

void build_profile_free(struct build_profile *made)
{
    flat_counts_free(&made->flat);
    symbolizer_free(TAKE(made->symbolizer));
    profile_free(&made->profile);
}

struct error *no_samples_in(const char *path)
{
    struct error *error = path ? error_new("no sample fell in any function of %s", path)
                               : error_new("there are no counts to write");
    error->code = ENODATA;
    return error_cure(error, "Sample for longer, while the program is busy in that file's code.");
}

static struct error *adapt_to_kernel(const struct pipeline_options *options,
                                     const struct code *code, struct sampled_build *build)
{
    if (options_format(options)->material != FROM_COUNTS) {
        place_kernel_counts(build->file, &build->counts);
        if (!options->raw)
            TRY(fit_kernel_counts(code, &build->counts));
    }
    return options->raw ? NULL : fit_kernel_counts(code, &build->unchecked);
}

/* llvm-profgen checks the ranges of recordings, and trusts those that were added up before, so
 * --raw does too. */
struct error *drop_impossible_ranges(const struct pipeline_options *options,
                                     struct sampled_build *build, uint64_t *impossible)
{
    SCOPED(elf_image_free_guard) struct elf_image *image = NULL;
    TRY(code_check_machine(build->file));
    TRY(elf_image_of(build->file, &image));
    struct code code = {build->file, image};
    if (is_kernel_file(build->file))
        TRY(adapt_to_kernel(options, &code, build));
    if (!options->raw && options_format(options)->material != FROM_COUNTS)
        *impossible += code_drop_impossible_ranges(&code, &build->counts);
    *impossible += code_drop_impossible_ranges(&code, &build->unchecked);
    counts_move(&build->counts, &build->unchecked);
    return NULL;
}

struct error *need_symbolizer(const struct pipeline_options *options,
                              const struct sampled_build *build, struct build_profile *made)
{
    return made->symbolizer
               ? NULL
               : open_symbolizer(options, build->file, build->debug_file, &made->symbolizer);
}

static bool wants_repair(const struct pipeline_options *options, const struct flat_counts *flat)
{
    return !options->raw && options_format(options)->is_for_optimizer && flat->ranges.count &&
           repair_helps(flat);
}

static void repair(const struct pipeline_options *options, struct symbolizer *symbolizer,
                   struct flat_counts *flat)
{
    if (wants_repair(options, flat))
        repair_flow(symbolizer, flat);
}

/* Leaves the counts empty. The user's weights on the inputs hold, whatever their rates are. */
static struct flat_counts flatten(const struct sampled_build *build, struct counts *counts)
{
    counts_limit_unknown_rate(counts, (double)MAX(build->known_rate_weight, 1) /
                                          (double)MAX(build->unknown_rate_weight, 1));
    struct flat_counts flat = counts_flatten(counts);
    counts_free(counts);
    return flat;
}

static void join_timer_samples(const struct pipeline_options *options, struct build_profile *made,
                               struct flat_counts *timer, double timer_share)
{
    timer_share *= keep_better_source(&made->symbolizer->functions, &made->flat, timer);
    made->is_from_timer = !made->flat.ranges.count;
    repair(options, made->symbolizer, &made->flat);
    repair(options, made->symbolizer, timer);
    add_timer_samples(&made->flat, timer, timer_share);
}

struct error *flatten_build(const struct pipeline_options *options, struct sampled_build *build,
                            struct build_profile *made)
{
    if (options->raw || options->is_unshaped || !options_format(options)->is_for_llvm)
        vector_for_each (part, &build->counts.parts)
            table_free(&part->contexts);
    struct counts timer_counts = {0};
    double timer_share = counts_split_timer_samples(&build->counts, &timer_counts);
    SCOPED(flat_counts_free) struct flat_counts timer = flatten(build, &timer_counts);
    made->is_from_timer = !counts_have_traces(&build->counts);
    made->flat = flatten(build, &build->counts);
    if (!made->flat.ranges.count && !made->flat.branches.count)
        return no_samples_in(build->file->path);
    if (!options->raw && options_format(options)->material >= FROM_FUNCTIONS &&
        code_may_have_stubs(build->file)) {
        TRY(need_symbolizer(options, build, made));
        pass_over_stubs(&(struct code){build->file, made->symbolizer->image},
                        &made->symbolizer->symbols, &made->flat);
    }
    if (!timer.ranges.count && !wants_repair(options, &made->flat))
        return NULL;
    TRY(need_symbolizer(options, build, made));
    if (timer.ranges.count)
        join_timer_samples(options, made, &timer, timer_share);
    else
        repair(options, made->symbolizer, &made->flat);
    return symbolizer_failure(made->symbolizer);
}

struct error *symbolize_build(const struct pipeline_options *options,
                              const struct sampled_build *build, bool by_probes,
                              struct build_profile *made)
{
    const struct format *format = options_format(options);
    TRY(need_symbolizer(options, build, made));
    /* Timer samples miss too many functions to call the rest cold, and so does any load of a
     * kernel.
     */
    bool lists_symbols = format->is_extbinary && !made->is_from_timer &&
                         build->role != BUILD_OLDER && !is_kernel_file(build->file);
    struct symbolize_options wanted = {options->raw, lists_symbols,
                                       format->is_for_llvm || by_probes, made->flat.contexts,
                                       format->is_for_gcc};
    struct symbolize_notes notes;
    TRY(symbolize(made->symbolizer, &made->flat, wanted, &made->profile, &notes));
    if (!notes.described && !notes.undeclared && !notes.undescribed && !notes.unprobed)
        return no_samples_in(build->file->path);
    if (format->material != FROM_LINES)
        return NULL;
    TRY(sampled_fault(made->symbolizer, &notes));
    options_notify(options, error_prefix(sampled_weakness(made->symbolizer, &notes), "warning"));
    return format->is_for_llvm && !options->raw && !options->is_unshaped &&
                   !options->no_value_profile
               ? shape_sampled(&made->profile, made->symbolizer, &made->flat, &made->lto_gain)
               : NULL;
}
