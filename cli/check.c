/* sprofd check: whether a profile still fits a build, as a gate for CI. */
#include "base/output.h"
#include "cli/commands.h"
#include "cli/message.h"
#include "cli/profile_options.h"
#include "cli/report_options.h"
#include "report/check/staleness_report.h"

#define DEFAULT_MIN_MATCHED 90.0

struct settings {
    struct binary_choice binaries;
    double min_matched;
    bool require_enough;
    struct report_options report;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    {"binary", 0, "PATH", option_binary, FIELD(binaries.names),
     "a build of today's source; may be repeated"},
    {"debug-file", 0, "PATH", option_text, FIELD(binaries.debug_file),
     "its debug info, if it is stripped"},
    {"min-matched", 0, "PERCENT", option_percent, FIELD(min_matched),
     "fail if less of the counts match; by default 90"},
    {"require-enough", 0, NULL, option_flag, FIELD(require_enough),
     "also fail if there are too few counts"},
    {0},
};

static struct error *shortcoming(const struct settings *settings, const struct report_input *input,
                                 const struct staleness_report *report)
{
    /* Rounded down, so that the message never shows the threshold itself. */
    double matched = (double)(int)(1000 * staleness_matched_share(report)) / 10;
    if (staleness_matched_share(report) < report->least_matched)
        return error_cure(error_new("%s: only %.1f%% of the counts match %s, and %g%% must",
                                    input->name, matched, settings->binaries.names.items[0],
                                    100 * report->least_matched),
                          "Profile this build, or lower --min-matched. If the profile covers "
                          "plug-ins too, name each with a further --binary.");
    if (settings->require_enough && !verdict_is_enough(report->verdict))
        return error_cure(error_new("%s has too few counts", input->name),
                          "Sample about %u times as long.", report->verdict.time_factor);
    return NULL;
}

static struct error *check(const struct settings *settings, const char *path)
{
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, settings->report.output));
    SCOPED(report_input_free) struct report_input input = report_input_new();
    TRY(report_input_read(&input, path));
    TRY(report_input_open_build(&input, &settings->binaries));
    SCOPED(build_index_free) struct build_index build_index = {0};
    TRY(build_index_read(&build_index, &input, (struct build_index_options){0}));
    SCOPED(tree_free) struct tree tree = tree_of(&input.profile);
    SCOPED(digest_free) struct digest digest = digest_of(&tree);
    if (!digest.samples)
        return error_cure(error_new("%s has no counts", input.name), "Make it again.");

    SCOPED(staleness_free)
    struct staleness staleness = staleness_of(&input, &digest, &build_index);
    double percent = settings->min_matched > 0 ? settings->min_matched : DEFAULT_MIN_MATCHED;
    struct staleness_report report = {&digest, &staleness, percent / 100,
                                      verdict_of_profile(&input.profile),
                                      profile_density(&input.profile)};
    auto_error struct error *failure = shortcoming(settings, &input, &report);
    report.passes = !failure;
    (settings->report.json ? staleness_print_json : staleness_print)(
        output.stream, &report, report_rows(&settings->report));
    TRY(output_commit(&output));
    return TAKE(failure);
}

static int run(const struct command *command, void *parsed, char **operands)
{
    const struct settings *settings = parsed;
    if (!operands[0] || operands[1])
        return usage_error(command, "name one profile; 'sprofd convert' merges several");
    if (!settings->binaries.names.count)
        return usage_error(command, "name a build with --binary");
    return finish(check(settings, operands[0]));
}

const struct command check_command = {
    .name = "check",
    .usage = "--binary PATH [--min-matched PERCENT] PROFILE",
    .summary = "Check that a profile still fits the code, and has enough counts",
    .details = "The build may have been optimized with any profile or none, but needs the flags\n"
               "of 'sprofd flags'. The exit status is 1 if too little matches.",
    .groups = {{options, 0}, {report_option_specs, FIELD(report)}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
