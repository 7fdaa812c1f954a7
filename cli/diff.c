/* sprofd diff: how far two profiles overlap, and what moved most. */
#include "cli/commands.h"
#include "cli/message.h"
#include "cli/profile_options.h"
#include "cli/view_options.h"
#include "profile/format/proftext.h"
#include "report/diff/comparison_report.h"
#include "report/page/diff_page.h"

enum { TELLING_BYTES = 1 << 20 };

static const struct option_spec options[] = {
    {"binary", 0, "PATH", option_binary, offsetof(struct view_options, binaries.names),
     "a build of today's source; may be repeated"},
    {0},
};

static struct error *read_side(const char *path, struct report_input *input, struct side *side)
{
    SCOPED(input_close) struct input file = {0};
    TRY(input_open(&file, path));
    input->name = file.name;
    *side = (struct side){input, proftext_recognize(input_peek(&file, TELLING_BYTES))};
    if (!side->is_instrumented)
        return report_input_read_from(input, &file);
    TRY(proftext_read(&file, &input->profile));
    if (!input->profile.targets.count)
        return error_cure(error_new("%s has no targets of indirect calls, and nothing else in it "
                                    "can be compared",
                                    file.name),
                          "Instrument a program that makes such calls with -fprofile-generate.");
    return NULL;
}

static struct error *diff(const struct view_options *settings, char **paths)
{
    SCOPED(output_close) struct output output = {0};
    TRY(view_output_open(&output, settings));
    SCOPED(report_input_free) struct report_input first = report_input_new();
    SCOPED(report_input_free) struct report_input second = report_input_new();
    struct side sides[SIDES] = {0};
    TRY(read_side(paths[0], &first, &sides[0]));
    TRY(read_side(paths[1], &second, &sides[1]));
    TRY(report_input_open_build(&second, &settings->binaries));
    SCOPED(build_view_free) struct build_view build = {settings->build};
    SCOPED(comparison_free) struct comparison comparison = {0};
    TRY(comparison_open(&comparison, sides, &build));
    if (settings->html)
        diff_page_write(output.stream, &comparison);
    else
        (settings->report.json ? comparison_print_json : comparison_print)(
            output.stream, &comparison, report_rows(&settings->report));
    return view_output_commit(&output, settings);
}

static int run(const struct command *command, void *settings, char **operands)
{
    if (!operands[0] || !operands[1] || operands[2])
        return usage_error(command, "name two profiles");
    if (!strcmp(operands[0], "-") && !strcmp(operands[1], "-"))
        return usage_error(command, "only one profile can come from standard input");
    const char *fault = view_options_fault(settings);
    return fault ? usage_error(command, "%s", fault) : finish(diff(settings, operands));
}

const struct command diff_command = {
    .name = "diff",
    .usage =
        "[--binary PATH] [--top N] PROFILE PROFILE\n[--binary PATH] --html FILE PROFILE PROFILE",
    .summary = "Compare two profiles: their overlap, and the functions and targets that moved",
    .details =
        "With --binary, it also finds the promotions that change, and the source for the page.\n"
        "Either may be an instrumentation profile in text form, from 'llvm-profdata merge\n"
        "--text'. Then only the targets of each function's indirect calls are compared.",
    .groups = {{options, 0},
               {view_option_specs, 0},
               {report_option_specs, offsetof(struct view_options, report)}},
    .settings_size = sizeof(struct view_options),
    .run = run,
};
