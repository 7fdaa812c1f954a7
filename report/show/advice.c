#include "report/show/advice.h"

#include "base/shell.h"
#include "pipeline/kernel_files.h"
#include "promote/lto_gain.h"
#include "toolchain/toolchain.h"

/* The share of all counts that is worth a word. */
#define LEAST_SHARE 0.01

/* As words of a command. The caller frees them. */
static char *profile_word(const struct view *view)
{
    return shell_word(strcmp(view->input->name, "standard input") ? view->input->name : "PROFILE");
}

static char *binary_word(const struct view *view)
{
    return shell_word(view->build->input->binaries.items->file->path);
}

static void warn_of_build(advice_list *advice, const struct view *view)
{
    double unfit = fraction(view->unfit_samples, view->digest.samples);
    if (unfit < LEAST_SHARE)
        return;
    auto_free char *profile = profile_word(view);
    auto_free char *binary = binary_word(view);
    vector_push(advice, {true,
                         string_format("%.0f%% of the counts in %s do not fit %s. To see why:",
                                       100 * unfit, basename(view->input->name),
                                       basename(view->build->input->binaries.items->file->path)),
                         string_format("sprofd check --binary %s %s", binary, profile)});
}

void advice_add_warnings(advice_list *advice, const struct view *view)
{
    const char *name = basename(view->input->name);
    warn_of_build(advice, view);
    if (view->verdict.is_from_timer)
        vector_push(advice, {true,
                             string_format("%s has only timer samples, which show no branches or "
                                           "calls. To see what this host can record:",
                                           name),
                             string_copy("sudo sprofd doctor")});
    if (!verdict_is_enough(view->verdict))
        vector_push(advice,
                    {true, string_format("%s has too few counts: sample about %u times as long.",
                                         name, view->verdict.time_factor)});
}

static void advise_build(advice_list *advice, const struct view *view, const char *profile)
{
    bool is_rust = view_has_build(view) &&
                   toolchain_of_binary(view->build->input->binaries.items->symbolizer).compiler ==
                       &rustc_compiler;
    double gain = is_rust ? 0 : lto_gain_share(lto_gain_of(&view->plan));
    if (view->build->program.is_kernel) {
        vector_push(advice,
                    {false,
                     string_copy(gain > 0 ? "Turn on " KERNEL_LTO_OPTION ", and build again:"
                                          : "Build again:"),
                     kernel_build_command(profile)});
        return;
    }
    bool wants_lto = gain > 0 || view->build->program.uses_lto;
    const char *option = is_rust                                 ? "--compiler rustc "
                         : wants_lto && is_for_llvm(view->input) ? "--lto "
                                                                 : "";
    char *text = gain > 0
                     ? string_format("%.0f%% of the indirect calls need LTO to be promoted. Build "
                                     "again with the flags that this prints:",
                                     100 * gain)
                     : string_copy("Build again with the flags that this prints:");
    vector_push(advice, {false, text, string_format("sprofd flags %s%s", option, profile)});
}

advice_list advice_for(const struct view *view, const char *page)
{
    advice_list advice = {0};
    advice_add_warnings(&advice, view);
    auto_free char *profile = profile_word(view);
    auto_free char *output = page ? shell_word(page) : NULL;
    if (page && !view_has_build(view))
        vector_push(&advice,
                    {false, string_copy("To see the source, and which calls clang will promote:"),
                     string_format("sprofd show --binary PROGRAM --html %s %s", output, profile)});
    advise_build(&advice, view, profile);
    return advice;
}

void advice_free(advice_list *advice)
{
    vector_for_each (item, advice) {
        free(item->text);
        free(item->command);
    }
    vector_free(advice);
}

void advice_print(const struct screen *screen, const advice_list *advice)
{
    fputs(advice->count ? "\n" : "", screen->stream);
    vector_for_each (item, advice) {
        screen_line(screen, item->is_warning ? STYLE_WARM : STYLE_PLAIN, "%s", item->text);
        if (item->command)
            screen_line(screen, STYLE_PLAIN, "    %s", item->command);
    }
}
