#include "cli/outcome.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cli/message.h"
#include "elf/kernel.h"
#include "pipeline/format_choice.h"
#include "pipeline/kernel_files.h"
#include "pipeline/own_code.h"
#include "toolchain/go.h"

enum { MOST_FILES_NAMED = 8 };

/* Less would be printed as 0%. */
#define LEAST_NAMED_SHARE 0.005

static bool is_current(const struct sampled_build *build)
{
    return build->role == BUILD_REQUIRED || build->role == BUILD_OPTIONAL;
}

/* The executable if it is in the profile, or else the first file that is. */
static const struct sampled_build *leading_build(const build_list *builds)
{
    vector_for_each (build, builds)
        if (is_current(build) && build->is_executable)
            return build;
    return builds_first_used(builds);
}

static void say_verdict(const build_list *builds, const struct pipeline_summary *summary)
{
    const struct sampled_build *leading = leading_build(builds);
    uint64_t samples = leading->traces, cpu_ns = leading->cpu_ns;
    size_t others = 0;
    vector_for_each (build, builds) {
        if (build == leading || !is_current(build))
            continue;
        samples = saturating_add(samples, build->traces);
        cpu_ns = saturating_add(cpu_ns, build->cpu_ns);
        others++;
    }
    auto_free char *more =
        others ? string_format(" and %zu more file%s", others, others == 1 ? "" : "s")
               : string_copy("");
    bool is_judged = summary->format->material == FROM_LINES;
    auto_free char *verdict = verdict_text(summary->verdict);
    say("%" PRIu64 " %s samples of %s%s, from %.1f s of CPU time%s%s", samples,
        source_names[leading->source], build_path(leading), more, (double)cpu_ns / (double)SECOND,
        is_judged ? ": " : "", is_judged ? verdict : "");
}

/* As in "70% in app, 2% in libwork.so". Empty if no such file has a share to speak of. */
static char *list_files(const struct time_spent *time, bool used)
{
    char *text = string_copy("");
    size_t named = 0;
    vector_for_each (file, &time->files) {
        if (file->is_used != used || file->share < LEAST_NAMED_SHARE || named++ >= MOST_FILES_NAMED)
            continue;
        auto_free char *before = text;
        text = string_format("%s%s%.0f%% in %s", before, *before ? ", " : "", 100 * file->share,
                             file->name);
    }
    return text;
}

/* Of the program's own libraries that a format of one file has no room for. */
static double share_of_other_own_files(const struct time_spent *time, const build_list *builds)
{
    double share = 0;
    vector_for_each (build, builds)
        if (build->role == BUILD_UNUSED && build->is_sampled && is_own_library(build, NULL))
            share += (double)build->cpu_ns / MAX(time->cpu_ns, 1);
    return share;
}

static void say_time_spent(const struct inputs *inputs, const struct pipeline_summary *summary)
{
    SCOPED(time_spent_free) struct time_spent time = inputs_time_spent(inputs);
    auto_free char *used = list_files(&time, true), *others = list_files(&time, false);
    if (time.files.count < 2 || (!*used && !*others))
        return;
    say("time: %s%s%s", *used ? used : "under 1% in the profiled code",
        *others ? "; not profiled: " : "", others);
    if (time.used_share < 0.5)
        say("warning: %.0f%% of the time is beyond the reach of this profile",
            100 * (1 - time.used_share));
    if (summary->format->material != FROM_LINES &&
        share_of_other_own_files(&time, &inputs->builds) >= NOTABLE_SHARE)
        say("the format %s holds one file; --all DIR writes the program's own libraries too",
            summary->format->name);
}

static double share_that_needs_lto(const struct pipeline_summary *summary)
{
    return summary->toolchain.compiler == &clang_compiler && !summary->for_rustc
               ? lto_gain_share(summary->lto_gain)
               : 0;
}

static void say_lto_gain(const struct pipeline_summary *summary)
{
    double share = share_that_needs_lto(summary);
    size_t sites = summary->lto_gain.sites;
    if (share > 0)
        say("%zu hot call%s, with %.0f%% of the indirect calls, need%s link-time optimization "
            "(%s) to be promoted",
            sites, sites == 1 ? "" : "s", 100 * share, sites == 1 ? "s" : "",
            summary->is_for_kernel ? KERNEL_LTO_OPTION : "--lto");
}

/* For `sprofd flags`, with a space after it. */
static const char *flags_option(const struct pipeline_summary *summary)
{
    if (summary->for_rustc)
        return "--compiler rustc ";
    bool has_lto = summary->has_lto && summary->toolchain.compiler == &clang_compiler;
    return has_lto || share_that_needs_lto(summary) > 0 ? "--lto " : "";
}

/* `flags` quotes an absolute path that needs it, and only eval undoes that. `word` is a shell's. */
static bool needs_eval(const char *word)
{
    auto_free char *folder = realpath(".", NULL);
    auto_free char *quoted = shell_word(folder && *word != '/' ? folder : "/");
    return *word == '\'' || *quoted == '\'';
}

/* `profile` and `binary` are words for the shell. The caller frees the result. */
static char *step_to_build(const char *profile, const char *binary,
                           const struct pipeline_summary *summary)
{
    struct toolchain toolchain = summary->toolchain;
    const struct format *wanted = format_for_toolchain(toolchain);
    auto_error struct error *too_old =
        toolchain.compiler == &go_compiler ? go_check_version(toolchain.version) : NULL;
    if (summary->is_for_kernel)
        return summary->format->is_for_llvm ? kernel_build_command(profile)
                                            : string_format("sprofd show %s", profile);
    if (too_old)
        return string_format("upgrade Go, since %s", too_old->message);
    if (toolchain.compiler && summary->format->is_for_llvm && !wanted->is_for_llvm)
        return string_format("sprofd convert --binary %s -o sprofd%s %s", binary, wanted->extension,
                             profile);
    if (toolchain.compiler == &go_compiler && summary->format == wanted)
        return string_format("go build -pgo=%s", profile);
    auto_free char *flags = string_format("$(sprofd flags %s%s)", flags_option(summary), profile);
    return needs_eval(profile) ? string_format("build again with eval \"COMMAND %s\"", flags)
                               : string_format("build again with %s", flags);
}

static void say_next_step(const char *output, const struct sampled_build *build,
                          const struct pipeline_summary *summary)
{
    bool for_compiler = summary->format->material == FROM_LINES;
    if (!output || !strcmp(output, "-")) {
        if (for_compiler && summary->is_for_kernel)
            say("next: save the profile with -o FILE, and build with CLANG_AUTOFDO_PROFILE=FILE");
        else if (for_compiler)
            say("next: save the profile with -o FILE, and build with $(sprofd flags %sFILE)",
                flags_option(summary));
        return;
    }
    auto_free char *word = shell_word(output);
    const char *path = build->file ? build->file->path : build_path(build);
    auto_free char *binary = shell_word(is_kernel_path(path) ? basename(path) : path);
    auto_free char *step = for_compiler ? step_to_build(word, binary, summary) : NULL;
    if (step)
        say("wrote %s; next: %s", output, step);
    else if (summary->format->material == FROM_COUNTS)
        say("wrote %s; next: sprofd convert --binary %s -o sprofd.prof %s", output, binary, word);
    else
        say("wrote %s", output);
}

void say_outcome(const char *output, const struct inputs *inputs,
                 const struct pipeline_summary *summary)
{
    say_verdict(&inputs->builds, summary);
    say_time_spent(inputs, summary);
    say_lto_gain(summary);
    say_next_step(output, leading_build(&inputs->builds), summary);
}
