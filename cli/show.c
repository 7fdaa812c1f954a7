/* sprofd show: what is hot in a profile, in the terminal or as a page. */
#include "cli/commands.h"
#include "cli/message.h"
#include "cli/profile_options.h"
#include "cli/view_options.h"
#include "report/page/show_page.h"
#include "report/show/view_report.h"

struct settings {
    struct view_options view;
    const char *function;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    {"binary", 0, "PATH", option_binary, FIELD(view.binaries.names),
     "the build that was profiled; may be repeated"},
    {"function", 'f', "NAME", option_text, FIELD(function), "show this function line by line"},
    {0},
};

static void write_view(const struct view_options *settings, const struct view *view, FILE *stream)
{
    size_t rows = report_rows(&settings->report);
    if (settings->html)
        show_page_write(stream, view, settings->html);
    else if (!view->chosen.count)
        (settings->report.json ? overview_print_json : overview_print)(stream, view, rows);
    else if (settings->report.json)
        functions_print_json(stream, view, &view->chosen);
    else
        functions_print(stream, view, &view->chosen, rows);
}

static struct error *show(const struct view_options *settings, const char *function,
                          const char *path)
{
    SCOPED(output_close) struct output output = {0};
    TRY(view_output_open(&output, settings));
    SCOPED(report_input_free) struct report_input input = report_input_new();
    TRY(report_input_read(&input, path));
    TRY(report_input_open_build(&input, &settings->binaries));
    SCOPED(build_view_free) struct build_view build = {settings->build};
    build.options.with_branches = function || settings->html;
    SCOPED(view_free) struct view view = {0};
    TRY(view_open(&view, &input, &build, function));
    write_view(settings, &view, output.stream);
    return view_output_commit(&output, settings);
}

static int run(const struct command *command, void *parsed, char **operands)
{
    const struct settings *settings = parsed;
    if (!operands[0] || operands[1])
        return usage_error(command, "name one profile; 'sprofd convert' merges several");
    if (settings->view.html && settings->function)
        return usage_error(command, "--html shows every function, so it takes no --function");
    const char *fault = view_options_fault(&settings->view);
    return fault ? usage_error(command, "%s", fault)
                 : finish(show(&settings->view, settings->function, operands[0]));
}

const struct command show_command = {
    .name = "show",
    .usage = "[--binary PATH] [--function NAME] PROFILE\n[--binary PATH] --html FILE PROFILE",
    .summary = "Show a profile's hot functions, indirect calls and source lines",
    .details = "With --binary, it also finds the source, and which calls clang will promote.",
    .groups = {{options, 0},
               {view_option_specs, FIELD(view)},
               {report_option_specs, FIELD(view.report)}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
