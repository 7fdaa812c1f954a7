/* sprofd promote: explains which indirect calls clang will promote, and shapes a profile for it. */
#include "base/output.h"
#include "cli/commands.h"
#include "cli/emit.h"
#include "cli/formats.h"
#include "cli/message.h"
#include "cli/plan_report.h"
#include "loader/build_check.h"
#include "loader/code.h"
#include "loader/input_kind.h"
#include "symbolmap/probes.h"

struct settings {
    struct emit_options emit;
    bool lto, json;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    {"output", 'o', "FILE", option_text, FIELD(emit.output),
     "write the shaped profile to this file; - is standard output"},
    {"binary", 0, "PATH", option_text, FIELD(emit.binary), "the build that was profiled"},
    {"debug-file", 0, "PATH", option_text, FIELD(emit.debug_file),
     "its debug info, if it is stripped"},
    {"lto", 0, NULL, option_flag, FIELD(lto), "the next build uses link-time optimization"},
    {"no-value-profile", 0, NULL, option_flag, FIELD(emit.no_value_profile),
     "with -o, leave all call targets out"},
    {"json", 0, NULL, option_flag, FIELD(json), "print the plan as JSON"},
    {0},
};

/* The output gets the format of the input. */
static struct error *read_profile(const char *path, struct inputs *inputs,
                                  struct emit_options *emit)
{
    SCOPED(input_close) struct input input = {0};
    enum input_kind kind = 0;
    TRY(input_open(&input, path));
    TRY(input_kind_of(&input, &kind));
    if (kind != INPUT_TEXT && kind != INPUT_EXTBINARY)
        return error_cure(error_new("%s is not a text or extbinary sample profile", path),
                          "Make one with 'sprofd convert'.");
    TRY(option_format(kind == INPUT_TEXT ? "text" : "extbinary", (void *)&emit->format));
    return inputs_add(inputs, &input, 1);
}

static struct error *open_build(const struct emit_options *emit, const struct profile *profile,
                                struct elf_file **binary, struct symbolizer **symbolizer)
{
    if (profile->has_hashed_names)
        return error_cure(error_new("the profile has only the MD5 hashes of its names"),
                          "Leave out --binary, or make the profile without --md5.");
    TRY(elf_file_open(emit->binary, binary));
    TRY(code_check_machine(*binary));
    TRY(symbolizer_open(*binary, (struct symbolizer_options){emit->debug_file}, symbolizer));
    if (has_probes(*symbolizer) != profile->has_probes)
        return error_cure(
            error_new("only one of %s and the profile has pseudo-probes", emit->binary),
            "Name the build that was profiled with --binary.");
    return build_fault(*symbolizer);
}

static bool writes_to_standard_output(const struct settings *settings)
{
    return settings->emit.output && !strcmp(settings->emit.output, "-");
}

static struct error *write_shaped(const struct settings *settings, const struct plan *before,
                                  const struct program *program)
{
    SCOPED(vector_free) change_list changes = {0};
    SCOPED(inputs_free) struct inputs shaped = {.profile = shape_profile(before, &changes)};
    TRY(emit_inputs(&settings->emit, &shaped, NULL));
    if (writes_to_standard_output(settings))
        return NULL;
    SCOPED(plan_free) struct plan after = plan_of(&shaped.profile, program);
    return plan_report_print(&(struct plan_report){&after, before, changes}, settings->json);
}

static struct error *plan_and_write(const struct settings *settings, struct profile *profile,
                                    const struct program *program)
{
    if (settings->emit.no_value_profile)
        table_free(&profile->targets);
    SCOPED(plan_free) struct plan plan = plan_of(profile, program);
    if (program)
        TRY(symbolizer_failure(program->symbolizer));
    return settings->emit.output ? write_shaped(settings, &plan, program)
                                 : plan_report_print(&(struct plan_report){&plan}, settings->json);
}

static struct error *promote(struct settings *settings, const char *path)
{
    TRY(output_check(settings->emit.output));
    SCOPED(inputs_free) struct inputs inputs = inputs_new(NULL);
    TRY(read_profile(path, &inputs, &settings->emit));
    if (!settings->emit.binary)
        return plan_and_write(settings, &inputs.profile, NULL);
    SCOPED(elf_file_free_guard) struct elf_file *binary = NULL;
    SCOPED(symbolizer_free_guard) struct symbolizer *symbolizer = NULL;
    SCOPED(program_free) struct program program = {0};
    TRY(open_build(&settings->emit, &inputs.profile, &binary, &symbolizer));
    TRY(program_read(&program, symbolizer, &inputs.profile, settings->lto));
    return plan_and_write(settings, &inputs.profile, &program);
}

static int run(const struct command *command, void *parsed, char **operands)
{
    struct settings *settings = parsed;
    if (!operands[0] || operands[1])
        return usage_error(command, "name one profile; 'sprofd convert' merges several");
    if (settings->json && writes_to_standard_output(settings))
        return usage_error(command, "--json and -o - cannot share standard output");
    if (settings->emit.no_value_profile && !settings->emit.output)
        return usage_error(command, "--no-value-profile needs -o");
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
