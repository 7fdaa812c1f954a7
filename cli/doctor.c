/* sprofd doctor: checks what sampling and profiles need, and gives the cure for each finding. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/output.h"
#include "cli/commands.h"
#include "cli/message.h"
#include "cli/sampling.h"
#include "collect/refusal.h"
#include "collect/self_test.h"
#include "daemon/protocol/client.h"
#include "daemon/settings.h"
#include "pipeline/options.h"
#include "toolchain/build_check.h"

#define UPLOAD_LATE_HOURS 3.0
#define SELF_TEST_NS (60 * SECOND)
#define SELF_TEST_TOLERANCE 0.03

struct doctor_settings {
    const char *config, *debug_file;
    struct sampler_settings sampler;
    uint64_t duration_ns;
    bool json, self_test;
};

enum result { FINE, WARNING, FAILURE };

static const char *const result_names[] = {"ok", "warning", "failure"};

struct finding {
    const char *check;
    enum result result;
    struct error *text; /* with a cure, unless it is fine */
};

typedef VECTOR(struct finding) finding_list;

static void findings_free(finding_list *findings)
{
    vector_for_each (finding, findings)
        error_free(finding->text);
    vector_free(findings);
}

static struct finding check_kernel(void)
{
    struct utsname system = {0};
    uname(&system);
    struct error *error = check_btf();
    if (error)
        return (struct finding){"kernel", FAILURE, error};
    return (struct finding){"kernel", FINE,
                            error_new("%s on %s, with BTF", system.release, system.machine)};
}

static struct finding check_settings(const char *config)
{
    const char *path = config ? config : DEFAULT_SETTINGS_PATH;
    struct error *error = settings_read(path, config, &(struct settings){0});
    if (error)
        return (struct finding){"settings", FAILURE, error};
    return (struct finding){
        "settings", FINE,
        error_new(access(path, F_OK) ? "%s is absent, so the defaults apply" : "%s is valid",
                  path)};
}

static double metric_of(const json_t *status, const char *list, const char *name)
{
    const json_t *metrics = json_object_get(status, list);
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const json_t *metric = json_array_get(metrics, i);
        const char *found = json_string_value(json_object_get(metric, "name"));
        if (found && !strcmp(found, name))
            return json_number_value(json_object_get(metric, "value"));
    }
    return 0;
}

/* Leaves `status` NULL if there is no answer. */
static struct finding check_daemon(json_t **status)
{
    struct error *error = client_ask(&(struct client_call){"Status", NULL, -1, -1}, status);
    if (error)
        return (struct finding){"daemon", error->code == ENOTCONN ? WARNING : FAILURE, error};
    const char *problem = json_string_value(json_object_get(*status, "problem"));
    if (problem)
        return (struct finding){"daemon", FAILURE,
                                error_cure(error_new("it is not sampling: %s", problem),
                                           "See 'journalctl -u sprofd'.")};
    if (metric_of(*status, "metrics", "damaged_files") > 0)
        return (struct finding){"daemon", WARNING,
                                error_cure(error_new("it has set damaged files aside"),
                                           "Check the disk, then remove the *.damaged files from "
                                           "its state folder and restart it.")};
    if (metric_of(*status, "metrics", "failed_writes") > 0)
        return (struct finding){"daemon", WARNING,
                                error_cure(error_new("it has failed to write counts"),
                                           "See 'journalctl -u sprofd', and free some space.")};
    double unsent_hours = metric_of(*status, "metrics", "unsent_seconds") / 3600;
    if (unsent_hours > UPLOAD_LATE_HOURS)
        return (struct finding){
            "daemon", WARNING,
            error_cure(error_new("its counts have waited %.0f hours for upload", unsent_hours),
                       "Enable sprofd-upload.timer, or see 'journalctl -u sprofd-upload'.")};
    return (struct finding){"daemon", FINE, error_new("it answers at %s", socket_path())};
}

static struct finding unguarded_threads(void)
{
    return (struct finding){"source", WARNING,
                            error_cure(error_new("runahead, but " UNGUARDED_THREADS),
                                       "On x86-64, use Linux 6.4 or later. On arm64, use a kernel "
                                       "without PREEMPT_RT.")};
}

#define ONLY_TIMER "ip, which sees no branches and so no call targets"

static struct finding judge_daemons_source(const json_t *status, const char *source)
{
    if (!strcmp(source, source_names[SOURCE_IP]))
        return (struct finding){
            "source", WARNING, error_cure(error_new(ONLY_TIMER), "'sudo sprofd doctor' says why.")};
    if (metric_of(status, "drops", drop_names[DROP_UNGUARDED].name) > 0)
        return unguarded_threads();
    return (struct finding){"source", FINE, error_new("%s", source)};
}

static struct finding judge_source(const struct sampler *sampler)
{
    enum source source = sampler_channels(sampler)->source;
    enum thread_guard guard = sampler_thread_guard(sampler);
    if (source == SOURCE_IP) {
        SCOPED(sampler_free_guard) struct sampler *better = NULL;
        struct error *why = sampler_new(&(struct sampler_settings){true, SOURCE_RUNAHEAD}, &better);
        return (struct finding){"source", WARNING,
                                why ? error_prefix(why, ONLY_TIMER)
                                    : error_cure(error_new(ONLY_TIMER), "Leave out --source.")};
    }
    if (source == SOURCE_RUNAHEAD && guard == GUARD_NONE)
        return unguarded_threads();
    return (struct finding){
        "source", FINE,
        error_new("%s%s", source_names[source],
                  guard == GUARD_PAGE_TABLES ? ", through the page tables" : "")};
}

/* Tries sampling itself, and returns whether that works. A user without the privilege can still
 * have the daemon's samples. */
static bool check_sampling(finding_list *findings, const struct doctor_settings *settings,
                           const json_t *status)
{
    const char *daemon_source =
        settings->self_test ? NULL : json_string_value(json_object_get(status, "source"));
    SCOPED(sampler_free_guard) struct sampler *sampler = NULL;
    struct error *error = sampler_new(&settings->sampler, &sampler);
    if (error && error->code == EPERM) {
        vector_push(findings,
                    {"privileges", daemon_source ? WARNING : FAILURE,
                     daemon_source ? error_prefix(error, "dump works, but not record") : error});
        if (daemon_source)
            vector_push(findings, judge_daemons_source(status, daemon_source));
    } else if (error) {
        vector_push(findings, {"source", FAILURE, error});
    } else {
        vector_push(findings, {"privileges", FINE, error_new("enough to sample")});
        vector_push(findings, judge_source(sampler));
    }
    return !error;
}

static struct finding run_self_test(const struct doctor_settings *settings)
{
    uint64_t duration_ns = settings->duration_ns ?: SELF_TEST_NS;
    say("the self-test takes %g s", (double)duration_ns / (double)SECOND);
    struct self_test test;
    struct error *error = self_test_run(&settings->sampler, duration_ns, &test);
    if (error)
        return (struct finding){"self-test", FAILURE, error};
    double worst = 0;
    for (size_t i = 0; i < SELF_TEST_TARGETS; i++)
        worst = MAX(worst, fabs(test.shares[i] - test.true_shares[i]));
    struct error *text = error_new(
        "%" PRIu64
        " %s samples give %.1f, %.1f and %.1f%% for a true %.1f, %.1f and %.1f%%, and %" PRIu64
        " counts in code that never ran",
        test.samples, source_names[test.source], 100 * test.shares[0], 100 * test.shares[1],
        100 * test.shares[2], 100 * test.true_shares[0], 100 * test.true_shares[1],
        100 * test.true_shares[2], test.wrong_counts);
    if (worst <= SELF_TEST_TOLERANCE && !test.wrong_counts)
        return (struct finding){"self-test", FINE, text};
    return (struct finding){"self-test", FAILURE,
                            error_cure(text,
                                       "If a longer --duration gives the same, choose another "
                                       "source, and please report this as a bug.")};
}

static void examine_binary(finding_list *findings, const char *path, const char *debug_file)
{
    SCOPED(elf_file_free_guard) struct elf_file *binary = NULL;
    struct error *error = elf_file_open(path, &binary);
    if (error) {
        vector_push(findings, {"binary", FAILURE, error});
        return;
    }
    if (binary->build_id.size)
        vector_push(findings, {"binary", FINE,
                               error_new("build id %s", build_id_hex(&binary->build_id).text)});
    else
        vector_push(findings, {"binary", WARNING,
                               error_cure(error_new("%s has no build id, by which its debug info "
                                                    "could be found",
                                                    path),
                                          "Link it with -Wl,--build-id.")});
    SCOPED(symbolizer_free_guard) struct symbolizer *symbolizer = NULL;
    if ((error = open_symbolizer(&(struct pipeline_options){0}, binary, debug_file, &symbolizer)))
        vector_push(findings, {"debug info", FAILURE, error});
    else if ((error = build_weakness(symbolizer)))
        vector_push(findings, {"debug info", WARNING, error});
    else
        vector_push(findings, {"debug info", FINE, error_new("fit for profiles")});
}

static void print_line(FILE *stream, const char *result, const char *check, const char *text)
{
    fprintf(stream, "%-8s %-11s ", result, check);
    print_visible(stream, text);
    fputc('\n', stream);
}

static struct error *print_findings(const finding_list *findings, bool json)
{
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, NULL));
    json_auto_t *list = json_array();
    vector_for_each (finding, findings) {
        const char *result = result_names[finding->result], *cure = finding->text->cure;
        if (json) {
            json_array_append_new(list, json_pack("{s:s,s:s,s:o,s:o?}", "check", finding->check,
                                                  "result", result, "detail",
                                                  json_plain_text(finding->text->message), "cure",
                                                  cure ? json_plain_text(cure) : NULL));
            continue;
        }
        print_line(output.stream, result, finding->check, finding->text->message);
        if (cure)
            print_line(output.stream, "", "", cure);
    }
    if (json)
        json_write(output.stream, list);
    return output_commit(&output);
}

static int run(const struct command *command, void *context, char **operands)
{
    const struct doctor_settings *settings = context;
    if (operands[0] && operands[1])
        return usage_error(command, "unexpected '%s'", operands[1]);
    if (settings->duration_ns && !settings->self_test)
        return usage_error(command, "--duration needs --self-test");
    SCOPED(findings_free) finding_list findings = {0};
    json_auto_t *status = NULL;
    vector_push(&findings, check_kernel());
    vector_push(&findings, check_settings(settings->config));
    vector_push(&findings, check_daemon(&status));
    if (check_sampling(&findings, settings, status) && settings->self_test)
        vector_push(&findings, run_self_test(settings));
    if (operands[0])
        examine_binary(&findings, operands[0], settings->debug_file);
    bool failed = false;
    vector_for_each (finding, &findings)
        failed |= finding->result == FAILURE;
    return finish(print_findings(&findings, settings->json)) || failed;
}

#define FIELD(name) offsetof(struct doctor_settings, name)

static const struct option_spec options[] = {
    {"debug-file", 0, "PATH", option_text, FIELD(debug_file),
     "the binary's debug info, if it is stripped"},
    {"config", 0, "FILE", option_text, FIELD(config),
     "check these settings, not the installed ones"},
    {"source", 0, "NAME", option_source, FIELD(sampler),
     "check this source, not the first that works"},
    {"self-test", 0, NULL, option_flag, FIELD(self_test),
     "sample a program whose counts are known, and compare"},
    {"duration", 0, "TIME", option_duration, FIELD(duration_ns),
     "of the self-test; 1 minute by default"},
    {"json", 0, NULL, option_flag, FIELD(json), "print JSON"},
    {0},
};

const struct command doctor_command = {
    .name = "doctor",
    .usage = "[--json] [--debug-file PATH] [BINARY]\n--self-test [--source NAME]",
    .summary = "Check the kernel, privileges, the daemon and a binary, and give cures",
    .details = "The exit status is 1 if a check fails. A warning leaves it 0.",
    .groups = {{options}},
    .settings_size = sizeof(struct doctor_settings),
    .run = run,
};
