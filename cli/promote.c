/* sprofd promote: explains which indirect calls clang will promote, and shapes a profile for it. */
#include "base/output.h"
#include "cli/commands.h"
#include "cli/message.h"
#include "cli/profile_output.h"
#include "report/build_view.h"
#include "report/plan_report.h"

struct settings {
    struct profile_options profile;
    bool lto, json;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    {"output", 'o', "FILE", option_text, FIELD(profile.output),
     "write the shaped profile to this file; - is standard output"},
    {"binary", 0, "PATH", option_binary, FIELD(profile.binaries.names),
     "the build that was profiled; may be repeated"},
    {"debug-file", 0, "PATH", option_text, FIELD(profile.binaries.debug_file),
     "its debug info, if it is stripped"},
    {"lto", 0, NULL, option_flag, FIELD(lto), "the next build uses link-time optimization"},
    {"no-value-profile", 0, NULL, option_flag, FIELD(profile.pipeline.no_value_profile),
     "with -o, leave all call targets out"},
    {"json", 0, NULL, option_flag, FIELD(json), "print the plan as JSON"},
    {0},
};

static bool writes_to_standard_output(const struct settings *settings)
{
    return settings->profile.output && !strcmp(settings->profile.output, "-");
}

static struct error *write_shaped(const struct settings *settings, const struct plan *before,
                                  const struct program *program)
{
    SCOPED(vector_free) change_list changes = {0};
    SCOPED(inputs_free) struct inputs shaped = {.profile = shape_profile(before, &changes)};
    TRY(write_inputs(&settings->profile, &shaped));
    if (writes_to_standard_output(settings))
        return NULL;
    SCOPED(plan_free) struct plan after = plan_of(&shaped.profile, program);
    return plan_report_print(&(struct plan_report){&after, program, before, changes},
                             settings->json);
}

static struct error *plan_and_write(const struct settings *settings, struct report_input *input,
                                    const struct program *program)
{
    struct profile *profile = &input->profile;
    if (settings->profile.pipeline.no_value_profile)
        table_free(&profile->targets);
    SCOPED(plan_free) struct plan plan = plan_of(profile, program);
    TRY(report_input_failure(input));
    return settings->profile.output
               ? write_shaped(settings, &plan, program)
               : plan_report_print(&(struct plan_report){&plan, program}, settings->json);
}

static struct error *promote(struct settings *settings, const char *path)
{
    TRY(output_check(settings->profile.output));
    SCOPED(report_input_free) struct report_input input = report_input_new();
    TRY(report_input_read(&input, path));
    if (!is_for_llvm(&input))
        return error_cure(error_new("%s is for gcc or Go, and the plan follows LLVM's rules", path),
                          "'sprofd show' lists its indirect calls.");
    /* The output gets the format of the input. */
    TRY(format_named(input.kind == INPUT_TEXT ? "text" : "extbinary",
                     &settings->profile.pipeline.format));
    if (!settings->profile.binaries.names.count)
        return plan_and_write(settings, &input, NULL);
    if (input.profile.has_hashed_names)
        return error_cure(error_new("the profile has only the MD5 hashes of its names"),
                          "Leave out --binary, or make the profile without --md5.");
    TRY(report_input_open_build(&input, &settings->profile.binaries));
    SCOPED(build_view_free) struct build_view build = {{settings->lto}};
    TRY(build_view_read(&build, &input, NULL));
    return plan_and_write(settings, &input, &build.program);
}

static int run(const struct command *command, void *parsed, char **operands)
{
    struct settings *settings = parsed;
    if (!operands[0] || operands[1])
        return usage_error(command, "name one profile; 'sprofd convert' merges several");
    if (settings->json && writes_to_standard_output(settings))
        return usage_error(command, "--json and -o - cannot share standard output");
    if (settings->profile.pipeline.no_value_profile && !settings->profile.output)
        return usage_error(command, "--no-value-profile needs -o");
    profile_options_finish(&settings->profile);
    return finish(promote(settings, operands[0]));
}

const struct command promote_command = {
    .name = "promote",
    .usage = "[--binary PATH] [--lto] [-o FILE] PROFILE",
    .summary = "Explain which indirect calls clang will promote, and shape a profile for more",
    .details = "Without -o, the plan is that of PROFILE as it is. With -o, it is that of the\n"
               "shaped profile, in which blocking targets are dropped and small hot ones nested.",
    .groups = {{options, 0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
