/* sprofd list: the builds that the daemon has counts of. */
#include <inttypes.h>

#include "base/output.h"
#include "cli/commands.h"
#include "cli/message.h"
#include "daemon/holdings.h"

enum { SHORT_ID_DIGITS = 12, SERVICE_COLUMN = 20 };

struct list_settings {
    const char *service;
    uint64_t since_ns;
    bool json;
};

static bool has_enough(const struct holding *build)
{
    return build->totals.samples >= holding_samples_wanted(build);
}

static json_t *build_to_json(const struct holding *build)
{
    json_t *services = json_array();
    vector_for_each (service, &build->services)
        json_array_append_new(services, json_plain_text(service->name));
    const struct totals *totals = &build->totals;
    return json_pack("{s:s,s:o,s:b,s:o,s:f,s:o,s:o,s:b}",         //
                     "build_id", build_id_hex(&build->id).text,   //
                     "path", json_plain_text(build->path),        //
                     "executable", build->executable,             //
                     "services", services,                        //
                     "cpu_seconds", (double)totals->cpu_ns / 1e9, //
                     "traces", json_count(totals->traces),        //
                     "samples", json_count(totals->samples),      //
                     "enough", has_enough(build));
}

static void print_json(FILE *stream, const holding_list *builds)
{
    json_auto_t *list = json_array();
    vector_for_each (build, builds)
        json_array_append_new(list, build_to_json(build));
    json_write(stream, list);
}

static void print_row(FILE *stream, const struct holding *build)
{
    const struct totals *totals = &build->totals;
    const char *first = build->services.items[0].name;
    auto_free char *services = build->services.count > 1
                                   ? string_format("%s +%zu", first, build->services.count - 1)
                                   : string_copy(first);
    auto_free char *names = string_format("%-*s  %s", SERVICE_COLUMN, services, build->path);
    fprintf(stream, "%10.1f s  %10" PRIu64 "  %-6s  %-*.*s  ", (double)totals->cpu_ns / 1e9,
            totals->traces, has_enough(build) ? "yes" : "no", SHORT_ID_DIGITS, SHORT_ID_DIGITS,
            build_id_hex(&build->id).text);
    print_visible(stream, names);
    fputc('\n', stream);
}

static void print_table(FILE *stream, const holding_list *builds)
{
    fprintf(stream, "%12s  %10s  %-6s  %-*s  %-*s  %s\n", "CPU TIME", "TRACES", "ENOUGH",
            SHORT_ID_DIGITS, "BUILD ID", SERVICE_COLUMN, "SERVICE", "FILE");
    vector_for_each (build, builds)
        print_row(stream, build);
}

static struct error *list(const struct list_settings *settings)
{
    json_auto_t *parameters = query_parameters(false, NULL, settings->service, settings->since_ns);
    SCOPED(holdings_free) holding_list builds = {0};
    TRY(holdings_fetch(&(struct client_call){"List", parameters, -1, -1}, &builds));
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, NULL));
    if (settings->json)
        print_json(output.stream, &builds);
    else if (builds.count)
        print_table(output.stream, &builds);
    else
        say("the daemon has no such counts that you may see");
    return output_commit(&output);
}

static int run(const struct command *command, void *settings, char **operands)
{
    return *operands ? usage_error(command, "unexpected '%s'", *operands) : finish(list(settings));
}

#define FIELD(name) offsetof(struct list_settings, name)

static const struct option_spec options[] = {
    {"service", 0, "NAME", option_text, FIELD(service), "count only this service"},
    {"since", 0, "TIME", option_duration, FIELD(since_ns), "count only the last TIME, such as 24h"},
    {"json", 0, NULL, option_flag, FIELD(json), "print JSON"},
    {0},
};

const struct command list_command = {
    .name = "list",
    .usage = "[--service NAME] [--since TIME] [--json]",
    .summary = "List the builds that the daemon has counts of, by CPU time",
    .details = "You see your own processes; root and the daemon's group see all. ENOUGH is a\n"
               "rule of thumb: dump judges the profile itself.",
    .groups = {{options}},
    .settings_size = sizeof(struct list_settings),
    .run = run,
};
