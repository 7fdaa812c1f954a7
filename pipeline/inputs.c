#include "pipeline/inputs.h"

#include <errno.h>

#include "base/number.h"
#include "counts/file.h"
#include "counts/perf/data.h"
#include "counts/perf/recording_match.h"
#include "counts/perf/script.h"
#include "counts/scale.h"
#include "counts/unsymbolized.h"
#include "elf/kernel.h"
#include "pipeline/input_kind.h"
#include "profile/format/extbinary.h"
#include "profile/format/gcc.h"
#include "profile/format/go.h"
#include "profile/format/text.h"
#include "profile/refusals.h"

struct inputs inputs_new(void)
{
    return (struct inputs){.profile = profile_new()};
}

void inputs_free(struct inputs *inputs)
{
    builds_free(&inputs->builds);
    builds_free(&inputs->survey);
    profile_free(&inputs->profile);
}

struct time_spent inputs_time_spent(const struct inputs *inputs)
{
    return time_spent_of(inputs->survey.count ? &inputs->survey : &inputs->builds, &inputs->builds);
}

struct error *inputs_name_binary(struct inputs *inputs, const char *path)
{
    SCOPED(elf_file_free_guard) struct elf_file *file = NULL;
    struct sampled_build *build = NULL;
    TRY(elf_file_open(path, &file));
    TRY(builds_add_file(&inputs->builds, file, &build));
    inputs->names_binaries = true;
    return NULL;
}

/* Marks counts that were read by way of the build's file as that build's. */
static void adopt(const struct sampled_build *build, struct counts *counts)
{
    free(counts->path);
    counts->path = realpath(build->file->path, NULL);
    counts->build_id = build->id;
}

static void weigh(struct sampled_build *build, struct counts *counts, uint64_t weight)
{
    counts_multiply(counts, weight);
    vector_for_each (part, &counts->parts) {
        uint64_t *most = part->cpu_ns ? &build->known_rate_weight : &build->unknown_rate_weight;
        *most = MAX(*most, weight);
    }
    build->role = BUILD_REQUIRED;
}

static void add_weighted(struct sampled_build *build, struct counts *counts, uint64_t weight)
{
    weigh(build, counts, weight);
    build_take_counts(build, counts);
}

static struct error *add_counts(struct inputs *inputs, struct input *input, uint64_t weight)
{
    struct cursor file;
    TRY(input_rest(input, COUNTS_MAX_BYTES, &file));
    SCOPED(counts_free) struct counts counts = {0};
    TRY(error_prefix(counts_decode(file.next, file.left, &counts), "%s", input->name));
    if (inputs->names_binaries && !builds_find(&inputs->builds, &counts.build_id)) {
        const struct sampled_build *named =
            counts.path ? builds_find_named(&inputs->builds, basename(counts.path)) : NULL;
        named = named ? named : inputs->builds.items;
        TRY(error_prefix(check_same_build(&counts.build_id, named->file), "%s", input->name));
        counts.build_id = named->id;
    }
    add_weighted(builds_add(&inputs->builds, &counts.build_id, counts.path), &counts, weight);
    return NULL;
}

static struct error *add_unsymbolized(struct inputs *inputs, struct input *input, uint64_t weight)
{
    if (!inputs->names_binaries || inputs->builds.count > 1)
        return error_cure(error_new("%s: unsymbolized text does not name its binary", input->name),
                          "Name it with --binary, and no other.");
    struct sampled_build *build = inputs->builds.items;
    SCOPED(counts_free) struct counts counts = {0};
    TRY(unsymbolized_read(input, build->file, &counts));
    adopt(build, &counts);
    add_weighted(build, &counts, weight);
    return NULL;
}

static void add_totals(struct recording_totals *sum, const struct recording_totals *more)
{
    sum->event = *sum->event.name ? sum->event : more->event;
    sum->of_other_events += more->of_other_events;
    sum->samples += more->samples;
    sum->records += more->records;
    sum->in_kernel += more->in_kernel;
    sum->empty += more->empty;
    sum->reversed += more->reversed;
    sum->impossible += more->impossible;
}

static struct error *add_recorded(struct sampled_build *build, const struct recording *recording,
                                  uint64_t weight)
{
    SCOPED(counts_free) struct counts counts = {0};
    TRY(recording_match(recording, build->file, &counts));
    adopt(build, &counts);
    weigh(build, &counts, weight);
    counts_move(&build->unchecked, &counts);
    return NULL;
}

/* A recording needs samples in only one of the binaries. */
static struct error *match_recording(struct inputs *inputs, const struct recording *recording,
                                     uint64_t weight)
{
    if (!inputs->names_binaries)
        return recording_match(recording, NULL, NULL);
    size_t unmatched = 0;
    vector_for_each (build, &inputs->builds) {
        auto_error struct error *error = add_recorded(build, recording, weight);
        if (error && (error->code != ENODATA || ++unmatched == inputs->builds.count))
            return TAKE(error);
    }
    return NULL;
}

static struct error *add_recording(struct inputs *inputs, struct input *input, uint64_t weight,
                                   struct error *(*read)(struct input *, struct recording *))
{
    SCOPED(recording_free) struct recording recording = recording_new();
    TRY(read(input, &recording));
    TRY(error_prefix(events_check_alike(&inputs->totals.event, &recording.totals.event), "%s",
                     input->name));
    TRY(error_prefix(match_recording(inputs, &recording, weight), "%s", input->name));
    vector_for_each (build, &inputs->builds)
        if (build->file && is_kernel_file(build->file))
            recording.totals.in_kernel = 0;
    add_totals(&inputs->totals, &recording.totals);
    return NULL;
}

static struct error *add_perf_data(struct inputs *inputs, struct input *input, uint64_t weight)
{
    return add_recording(inputs, input, weight, perf_data_read);
}

static struct error *add_perf_script(struct inputs *inputs, struct input *input, uint64_t weight)
{
    return add_recording(inputs, input, weight, perf_script_read);
}

typedef struct error *profile_reader(struct input *input, uint64_t weight, struct profile *profile);

static struct error *read_extbinary(struct input *input, uint64_t weight, struct profile *profile)
{
    struct cursor file;
    TRY(input_rest(input, EXTBINARY_MAX_BYTES, &file));
    return error_prefix(extbinary_read(file, weight, profile), "%s", input->name);
}

static struct error *check_probed_alike(const struct profile *profile)
{
    table_for_each (const struct profile_node, node, &profile->nodes)
        if (node->key.parent == PROFILE_NO_PARENT && !node->checksum)
            return error_prefix(refuse_mixed_locations(), "%s has no checksum",
                                string_pool_text(&profile->names, node->key.name));
    return NULL;
}

static struct error *add_probe_profile(struct profile *sum, const struct profile *more)
{
    TRY(check_probed_alike(more));
    if (sum->nodes.count && sum->has_hashed_names != more->has_hashed_names)
        return refuse_mixed_names();
    profile_add(sum, more);
    return profile_is_too_large(sum) ? refuse_size() : NULL;
}

/* Lines are read straight into the sum. Probes are not: a checksum follows the counts that it
 * decides the place of. */
static struct error *add_profile(struct profile *sum, struct input *input, uint64_t weight,
                                 profile_reader *read)
{
    if (sum->nodes.count && !sum->has_probes) {
        TRY(read(input, weight, sum));
        return sum->has_probes ? error_prefix(refuse_mixed_locations(), "%s", input->name) : NULL;
    }
    SCOPED(profile_free) struct profile more = profile_new();
    TRY(read(input, weight, &more));
    if (sum->has_probes || more.has_probes)
        return error_prefix(add_probe_profile(sum, &more), "%s", input->name);
    profile_move(sum, &more);
    return NULL;
}

static struct error *add_text(struct inputs *inputs, struct input *input, uint64_t weight)
{
    if (inputs->profile.has_hashed_names)
        return error_prefix(refuse_mixed_names(), "%s", input->name);
    return add_profile(&inputs->profile, input, weight, text_read);
}

static struct error *add_extbinary(struct inputs *inputs, struct input *input, uint64_t weight)
{
    return add_profile(&inputs->profile, input, weight, read_extbinary);
}

/* Profiles in gcc's and Go's formats have plain names and source lines. */
static struct error *take_plain_profile(struct inputs *inputs, struct input *input,
                                        struct cursor *file)
{
    if (inputs->profile.has_hashed_names)
        return error_prefix(refuse_mixed_names(), "%s", input->name);
    if (inputs->profile.has_probes)
        return error_prefix(refuse_mixed_locations(), "%s", input->name);
    return input_rest(input, EXTBINARY_MAX_BYTES, file);
}

static struct error *add_gcc(struct inputs *inputs, struct input *input, uint64_t weight)
{
    struct cursor file;
    struct toolchain toolchain = {&gcc_compiler};
    TRY(take_plain_profile(inputs, input, &file));
    TRY(error_prefix(gcc_read(file, weight, &inputs->profile, &toolchain.version.major), "%s",
                     input->name));
    inputs->toolchain = inputs->toolchain.compiler ? inputs->toolchain : toolchain;
    return NULL;
}

static struct error *add_go(struct inputs *inputs, struct input *input, uint64_t weight)
{
    struct cursor file;
    TRY(take_plain_profile(inputs, input, &file));
    inputs->toolchain.compiler = inputs->toolchain.compiler ?: &go_compiler;
    return error_prefix(go_read(file, weight, &inputs->profile), "%s", input->name);
}

static struct error *(*const readers[])(struct inputs *, struct input *, uint64_t) = {
    [INPUT_COUNTS] = add_counts,
    [INPUT_UNSYMBOLIZED] = add_unsymbolized,
    [INPUT_PERF_DATA] = add_perf_data,
    [INPUT_PERF_SCRIPT] = add_perf_script,
    [INPUT_TEXT] = add_text,
    [INPUT_EXTBINARY] = add_extbinary,
    [INPUT_GCC] = add_gcc,
    [INPUT_GO] = add_go,
};

struct error *inputs_add(struct inputs *inputs, struct input *input, uint64_t weight)
{
    enum input_kind kind = 0;
    TRY(input_kind_of(input, &kind));
    return readers[kind](inputs, input, weight);
}
