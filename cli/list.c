/* sprofd list: the builds and services that the daemon, or a fleet's bucket, has counts of. */
#include <inttypes.h>

#include "base/output.h"
#include "base/quantity.h"
#include "cli/commands.h"
#include "cli/list_services.h"
#include "cli/message.h"
#include "confine/confinement.h"
#include "counts/outside.h"

enum { SHORT_ID_DIGITS = 12, SERVICE_COLUMN = 20 };

struct list_settings {
    const char *service;
    uint64_t since_ns;
    bool json, by_service;
    struct remote_options remote;
};

struct listed_build {
    const struct build_total *total;
    bool has_enough;
};

typedef VECTOR(struct listed_build) listed_builds;

static struct error *judge_builds(const struct list_source *source, listed_builds *builds)
{
    vector_for_each (build, &source->builds) {
        if (outside_name(&build->id))
            continue;
        struct steadiness steadiness = {0};
        if (build->totals.traces >= LEAST_TRACES)
            TRY(list_source_steadiness(source, build, NULL, &steadiness));
        vector_push(builds, {build, verdict_is_enough(verdict_of(steadiness))});
    }
    return NULL;
}

static json_t *build_to_json(const struct build_total *build, bool has_enough)
{
    json_t *services = json_array();
    vector_for_each (service, &build->services)
        json_array_append_new(services, json_plain_text(service->name));
    const struct totals *totals = &build->totals;
    json_t *row = json_pack("{s:s,s:o,s:b,s:o,s:f,s:o,s:o,s:b}",         //
                            "build_id", build_id_hex(&build->id).text,   //
                            "path", json_plain_text(build->path),        //
                            "executable", build->executable,             //
                            "services", services,                        //
                            "cpu_seconds", (double)totals->cpu_ns / 1e9, //
                            "traces", json_count(totals->traces),        //
                            "samples", json_count(totals->samples),      //
                            "enough", has_enough);
    if (build->hosts) {
        json_object_set_new(row, "hosts", json_count(build->hosts));
        json_object_set_new(row, "last_seen", json_count(build->end_ns / SECOND));
    }
    return row;
}

static void print_json(FILE *stream, const listed_builds *builds)
{
    json_auto_t *list = json_array();
    vector_for_each (build, builds)
        json_array_append_new(list, build_to_json(build->total, build->has_enough));
    json_write(stream, list);
}

static void print_row(FILE *stream, const struct build_total *build, bool has_enough)
{
    const struct totals *totals = &build->totals;
    const char *first = build->services.items[0].name;
    auto_free char *services = build->services.count > 1
                                   ? string_format("%s +%zu", first, build->services.count - 1)
                                   : string_copy(first);
    auto_free char *names = string_format("%-*s  %s", SERVICE_COLUMN, services, build->path);
    auto_free char *age = time_ago(build->end_ns);
    if (build->hosts)
        fprintf(stream, "%6zu  %9s  ", build->hosts, age);
    fprintf(stream, "%10.1f s  %10" PRIu64 "  %-6s  %-*.*s  ", (double)totals->cpu_ns / 1e9,
            totals->traces, has_enough ? "yes" : "no", SHORT_ID_DIGITS, SHORT_ID_DIGITS,
            build_id_hex(&build->id).text);
    print_visible(stream, names);
    fputc('\n', stream);
}

static void print_builds(FILE *stream, const listed_builds *builds)
{
    if (builds->items->total->hosts)
        fprintf(stream, "%6s  %9s  ", "HOSTS", "LAST SEEN");
    fprintf(stream, "%12s  %10s  %-6s  %-*s  %-*s  %s\n", "CPU TIME", "TRACES", "ENOUGH",
            SHORT_ID_DIGITS, "BUILD ID", SERVICE_COLUMN, "SERVICE", "FILE");
    vector_for_each (build, builds)
        print_row(stream, build->total, build->has_enough);
}

/* The services come last, so that they stay on the screen. */
static void print_tables(FILE *stream, const listed_builds *builds, const service_survey *services)
{
    if (builds->count) {
        print_builds(stream, builds);
        fputc('\n', stream);
    }
    print_services(stream, services);
}

static struct error *list(const struct list_settings *settings)
{
    confine_debug_info();
    unsetenv(
        "DEBUGINFOD_URLS"); /* a list is not worth the download of every service's debug info */
    SCOPED(list_source_close) struct list_source source = {0};
    TRY(list_source_open(&source, &settings->remote, settings->service, settings->since_ns));
    SCOPED(vector_free) listed_builds builds = {0};
    SCOPED(service_survey_free) service_survey services = {0};
    if (!settings->by_service)
        TRY(judge_builds(&source, &builds));
    if (settings->by_service || !settings->json)
        TRY(service_survey_make(&source, &services));

    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, NULL));
    if (settings->json && settings->by_service)
        print_services_json(output.stream, &services);
    else if (settings->json)
        print_json(output.stream, &builds);
    else if (services.count)
        print_tables(output.stream, &builds, &services);
    else if (settings->remote.url)
        say("%s has no such counts", settings->remote.url);
    else
        say("the daemon has no such counts that you may see");
    return output_commit(&output);
}

static int run(const struct command *command, void *settings, char **operands)
{
    struct remote_options *remote = &((struct list_settings *)settings)->remote;
    const char *conflict = remote_options_conflict(remote);
    int status = *operands  ? usage_error(command, "unexpected '%s'", *operands)
                 : conflict ? usage_error(command, "%s", conflict)
                            : finish(list(settings));
    remote_options_free(remote);
    return status;
}

#define FIELD(name) offsetof(struct list_settings, name)

static const struct option_spec options[] = {
    {"service", 0, "NAME", option_text, FIELD(service), "count only this service"},
    {"since", 0, "TIME", option_duration, FIELD(since_ns), "count only the last TIME, such as 24h"},
    {"by-service", 0, NULL, option_flag, FIELD(by_service), "list only the services"},
    {"json", 0, NULL, option_flag, FIELD(json), "print JSON"},
    {0},
};

const struct command list_command = {
    .name = "list",
    .usage = "[--from URL] [--service NAME] [--since TIME] [--by-service] [--json]",
    .summary = "List the sampled builds, and tell which services are worth optimizing",
    .details = "You see your own processes; root and the daemon's group see all. JSON holds\n"
               "the builds, or with --by-service the services.",
    .groups = {{options}, {remote_option_specs, FIELD(remote)}},
    .settings_size = sizeof(struct list_settings),
    .run = run,
};
