#include "pipeline/pipeline.h"

#include <inttypes.h>

#include "counts/scale.h"
#include "elf/kernel.h"
#include "pipeline/format_choice.h"
#include "profile/format/gcc_lookup.h"
#include "profile/probe_versions.h"
#include "profile/refusals.h"
#include "toolchain/sampled.h"

struct job {
    const struct pipeline_options *asked;
    struct pipeline_options *options; /* the same, with the format once that is chosen */
    const struct format *format;
    struct inputs *inputs;
    struct pipeline_result *result;
    size_t usable; /* builds that have a role */
    struct time_spent time;
    struct profile sum;           /* of the builds' profiles */
    size_t current_nodes;         /* those of the sum that are of no older release */
    struct steadiness steadiness; /* of the builds in the sum that are of no older release */
    bool has_traces;              /* and not only timer samples */
};

static void job_free(struct job *job)
{
    time_spent_free(&job->time);
    profile_free(&job->sum);
}

static void notify_left_out(const struct job *job, const struct sampled_build *build,
                            const struct error *cause)
{
    const struct file_time *file = time_of_build(&job->time, build);
    if (build->role == BUILD_OLDER)
        options_notify(job->options, error_new("%s; trying without build %.12s", cause->message,
                                               build_id_hex(&build->id).text));
    else if (file && file->share >= NOTABLE_SHARE)
        options_notify(job->options, left_out_warning(file, cause));
}

/* Runs a step on the builds of one role. One that can be spared is left out if the step fails. */
static struct error *for_each_build(struct job *job, enum build_role role,
                                    struct error *(*step)(struct job *, struct sampled_build *))
{
    vector_for_each (build, &job->inputs->builds) {
        auto_error struct error *error = build->role == role ? step(job, build) : NULL;
        if (!error)
            continue;
        if (role == BUILD_REQUIRED || !is_fault_of_build(error) || !--job->usable)
            return TAKE(error);
        notify_left_out(job, build, error);
        build->role = BUILD_UNUSED;
    }
    return NULL;
}

static struct error *for_all_builds(struct job *job,
                                    struct error *(*step)(struct job *, struct sampled_build *))
{
    for (enum build_role role = BUILD_REQUIRED; role <= BUILD_OLDER; role++)
        TRY(for_each_build(job, role, step));
    return NULL;
}

/* Step 1: hold each build's counts against its code. */

static void notify_dropped(const struct job *job)
{
    const struct recording_totals *totals = &job->inputs->totals;
    if (totals->samples)
        options_notify(job->options,
                       error_new("read %" PRIu64 " samples with %" PRIu64 " branch records",
                                 totals->samples, totals->records));
    if (totals->of_other_events)
        options_notify(job->options, error_new("counted only %s, and left out %" PRIu64
                                               " samples of other events",
                                               totals->event.name, totals->of_other_events));
    if (job->inputs->profile.lacks_hints)
        options_notify(job->options, error_new("kept the counts of functions, but left out LLVM's "
                                               "lines for vtables, !Flat and !Attributes"));
    if (totals->in_kernel || totals->empty || totals->reversed || totals->impossible)
        options_notify(job->options, error_new("dropped %" PRIu64 " kernel and %" PRIu64
                                               " empty records, and %" PRIu64
                                               " reversed and %" PRIu64 " impossible ranges",
                                               totals->in_kernel, totals->empty, totals->reversed,
                                               totals->impossible));
}

static struct error *check_build(struct job *job, struct sampled_build *build)
{
    if (job->format->material == FROM_LINES) {
        uint64_t weight = MAX(build->known_rate_weight, build->unknown_rate_weight) ?: 1;
        build->steadiness = steadiness_of(&build->counts, weight);
        steadiness_add(&build->steadiness, steadiness_of(&build->unchecked, weight));
    }
    if (build->weight > 0 && job->format->material == FROM_LINES)
        counts_scale(&build->counts, build->weight);
    if (!build->file && job->format->material == FROM_COUNTS)
        return NULL;
    TRY(build_open(build));
    return drop_impossible_ranges(job->options, build, &job->inputs->totals.impossible);
}

/* Step 2: make each build's profile, and add it to the sum. */

static struct error *add_alike(struct profile *sum, struct profile *more)
{
    if (sum->nodes.count && more->nodes.count && more->has_probes != sum->has_probes)
        return refuse_mixed_locations();
    profile_move(sum, more);
    return NULL;
}

static struct error *settle_format(struct job *job, struct toolchain toolchain,
                                   const struct elf_file *binary)
{
    TRY(choose_format(job->asked, toolchain, binary, &job->format));
    if (job->inputs->profile.is_flow_sensitive)
        job->format = keeping_flow_sensitivity(job->asked, job->format);
    job->options->format = job->result->summary.format = job->format;
    job->options->is_unshaped = !format_for_toolchain(toolchain)->is_for_llvm;
    job->result->summary.toolchain = toolchain;
    return NULL;
}

/* The first build decides the format. */
static struct error *meet_toolchain(struct job *job, const struct sampled_build *build,
                                    struct build_profile *made)
{
    TRY(need_symbolizer(job->options, build, made));
    struct toolchain toolchain = toolchain_of_sampled(made->symbolizer, &build->counts);
    struct toolchain first = job->result->summary.toolchain;
    if (!job->sum.nodes.count)
        return settle_format(job, toolchain, build->file);
    if (build->role != BUILD_OLDER && toolchain.compiler &&
        toolchain_reads(first, job->format, first) &&
        !toolchain_reads(toolchain, job->format, first))
        options_notify(job->options,
                       error_cure(error_new("warning: %s was built by %s %u, which cannot use "
                                            "this profile",
                                            build->file->path, toolchain.compiler->name,
                                            toolchain.version.major),
                                  "Give it a profile of its own, with --binary or --all."));
    return NULL;
}

/* Without counts, a binary that is named tells the compiler, or else the profiles do. */
static struct error *settle_format_of_profiles(struct job *job)
{
    const struct sampled_build *named = job->inputs->builds.items;
    if (!job->inputs->names_binaries || !named->file || job->inputs->profile.has_probes ||
        (job->asked->format && !job->format->is_for_gcc))
        return settle_format(job, job->inputs->toolchain, NULL);
    SCOPED(symbolizer_free_guard) struct symbolizer *symbolizer = NULL;
    TRY(symbolizer_open(named->file, (struct symbolizer_options){named->debug_file, true},
                        &symbolizer));
    return settle_format(job, toolchain_of_sampled(symbolizer, &named->counts), named->file);
}

static struct error *add_build(struct job *job, struct sampled_build *build)
{
    SCOPED(build_profile_free) struct build_profile made = build_profile_new();
    bool is_first = !job->sum.nodes.count;
    if (job->format->material == FROM_LINES)
        TRY(meet_toolchain(job, build, &made));
    TRY(flatten_build(job->options, build, &made));
    TRY(symbolize_build(job->options, build, job->inputs->profile.has_probes, &made));
    if (build->role == BUILD_OLDER && !is_first)
        made.profile.is_flow_sensitive = false; /* the build that it joins decides that */
    TRY(error_prefix(add_alike(&job->sum, &made.profile), "%s", build->file->path));
    if (build->role != BUILD_OLDER) {
        job->current_nodes = job->sum.nodes.count;
        lto_gain_add(&job->result->summary.lto_gain, made.lto_gain);
        job->result->summary.has_lto |= made.symbolizer->has_lto;
        job->result->summary.is_for_kernel |= is_kernel_file(build->file);
    }
    if (build->role != BUILD_OLDER || is_first)
        steadiness_add(&job->steadiness, build->steadiness);
    job->has_traces |= !made.is_from_timer;
    if (is_first && job->format->material == FROM_FUNCTIONS)
        job->result->first.symbolizer = TAKE(made.symbolizer);
    return NULL;
}

static void judge_samples(struct job *job)
{
    job->result->summary.verdict = verdict_of(job->steadiness);
    if (!job->options->raw && (job->format->is_for_llvm || job->format->is_for_gcc))
        profile_add_verdict(&job->sum, job->steadiness, !job->has_traces);
}

/* Step 3: add the profiles that were read. */

static void keep_one_version(struct job *job)
{
    struct version_losses losses;
    struct profile kept = profile_of_one_version(&job->sum, job->current_nodes, &losses);
    if (losses.functions)
        options_notify(
            job->options,
            error_new("warning: the checksums of %zu of %zu functions, such as %s, do not match "
                      "between the inputs, nor does the number of call sites in %zu of them; "
                      "dropped the %" PRIu64 " of %" PRIu64 " counts that are not of %s",
                      losses.functions, losses.all_functions, losses.example,
                      losses.with_other_sites, losses.counts, losses.all_counts,
                      job->current_nodes ? "the sampled binary's version"
                                         : "the most sampled version"));
    profile_free(&job->sum);
    job->sum = kept;
}

static struct error *merge_profiles(struct job *job)
{
    if (job->format->is_for_gcc && !job->inputs->toolchain.compiler)
        gcc_list_nested_targets(&job->inputs->profile);
    struct error *error = add_alike(&job->sum, &job->inputs->profile);
    if (error)
        return error_prefix(error, "%s", builds_first_used(&job->inputs->builds)->file->path);
    if (job->sum.has_probes)
        keep_one_version(job);
    return job->sum.nodes.count ? NULL : no_samples_in(NULL);
}

/* Step 4: gather what the format is written from. */

/* By the names of rustc's v0 mangling. A program may only have a library in Rust, or in C. */
static bool is_mostly_rust(const struct profile *profile)
{
    double lead = 0;
    table_for_each (const struct profile_node, node, &profile->nodes) {
        bool is_rust = !strncmp(string_pool_text(&profile->names, node->key.name), "_R", 2);
        if (node->key.parent == PROFILE_NO_PARENT)
            lead += is_rust ? (double)node->total : -(double)node->total;
    }
    return lead > 0;
}

static struct error *finish_profile(struct job *job)
{
    struct pipeline_result *result = job->result;
    struct profile *profile = &job->inputs->profile;
    profile_move(profile, &job->sum);
    if (profile->has_hashed_names && !job->format->is_extbinary)
        return error_cure(error_new("the profile has only the MD5 hashes of its names"),
                          "Write it with --format extbinary.");
    if (job->options->no_value_profile)
        table_free(&profile->targets);
    result->summary.for_rustc = job->format->is_for_llvm && is_mostly_rust(profile);
    result->materials =
        (struct materials){.profile = profile,
                           .symbolizer = result->first.symbolizer,
                           .md5 = job->options->md5,
                           .gcc_major = format_gcc_major(job->format, result->summary.toolchain)};
    if (job->format->is_for_gcc && !result->materials.gcc_major)
        options_notify(job->options,
                       error_cure(error_new("warning: nothing tells the release of gcc, so the "
                                            "profile is for gcc 12"),
                                  "For another, name it as in --format gcc-14."));
    return NULL;
}

/* A format that holds addresses skips steps 2 and 3. */
static struct error *finish_addresses(struct job *job)
{
    struct sampled_build *build = builds_first_used(&job->inputs->builds);
    if (job->inputs->profile.nodes.count)
        return error_cure(
            error_new("the format %s holds addresses, and a profile has none", job->format->name),
            "Convert counts or a recording instead.");
    if (job->usable > 1)
        return error_cure(error_new("the format %s holds one build, and the counts are of another "
                                    "build than those before them",
                                    job->format->name),
                          "Convert each build's counts by themselves.");
    if (!build || !counts_entries(&build->counts))
        return no_samples_in(build ? build->file ? build->file->path : build->path : NULL);
    struct pipeline_result *result = job->result;
    result->materials = (struct materials){&build->counts, &result->first.flat, build->file};
    return job->format->material == FROM_ADDRESSES
               ? flatten_build(job->options, build, &result->first)
               : NULL;
}

struct error *pipeline_run(const struct pipeline_options *options, struct inputs *inputs,
                           struct pipeline_result *result)
{
    TRY(options_check(options));
    struct pipeline_options chosen = *options;
    SCOPED(job_free)
    struct job job = {options, &chosen, options_format(options),
                      inputs,  result,  .sum = profile_new()};
    vector_for_each (build, &inputs->builds)
        job.usable += build->role != BUILD_UNUSED;
    *result = (struct pipeline_result){{job.format}, .first = build_profile_new()};
    job.time = inputs_time_spent(inputs);
    if (!options->raw)
        weigh_files(&job.time, &inputs->builds);

    TRY(for_all_builds(&job, check_build));
    notify_dropped(&job);
    if (job.format->material < FROM_FUNCTIONS)
        return finish_addresses(&job);
    if (job.usable && inputs->profile.has_hashed_names)
        return refuse_mixed_names();
    TRY(for_all_builds(&job, add_build));
    if (job.sum.nodes.count)
        judge_samples(&job);
    else
        TRY(settle_format_of_profiles(&job));
    TRY(merge_profiles(&job));
    return finish_profile(&job);
}

struct error *pipeline_write(const struct pipeline_result *result, FILE *stream)
{
    return result->summary.format->write(&result->materials, stream);
}

void pipeline_result_free(struct pipeline_result *result)
{
    build_profile_free(&result->first);
}
