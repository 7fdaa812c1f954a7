#include "report/check/staleness_report.h"

#include "report/json_parts.h"
#include "report/site_report.h"

static const char *const state_names[] = {
    [FUNCTION_MATCHED] = "matched",
    [FUNCTION_MISSING] = "missing",
    [FUNCTION_CHANGED] = "changed",
};

static const struct wording causes[] = {
    [CAUSE_NONE] = {NULL, "not in this build"},
    [CAUSE_CHECKSUM] = {"checksum", "its branches or calls differ"},
    [CAUSE_SHIFTED] = {"lines_shifted"},
    [CAUSE_LINES_GONE] = {"lines_gone", "most of its lines are gone"},
    [CAUSE_CALLS] = {"calls", "its calls have moved"},
};

static const char *const faults[] = {
    [CALL_MOVED] = "moved",
    [CALL_GONE] = "gone",
    [CALL_ADDED] = "added",
};

static double share_of_kind(const struct staleness_report *report, enum function_state kind)
{
    return fraction(report->staleness->samples[kind], report->digest->samples);
}

double staleness_matched_share(const struct staleness_report *report)
{
    return share_of_kind(report, FUNCTION_MATCHED);
}

static char *explain(const struct stale_function *stale)
{
    if (stale->state == FUNCTION_MISSING && strstr(stale->function->name, ".__uniq."))
        return string_copy(": not in this build, or compiled from another path");
    int distance = abs(stale->shift.by);
    if (stale->cause != CAUSE_SHIFTED)
        return string_format(": %s", causes[stale->cause].explanation);
    return string_format(": lines from +%u on are %d %s", stale->shift.from, distance,
                         stale->shift.by > 0 ? "lower" : "higher");
}

static void print_functions(const struct screen *screen, const struct staleness_report *report,
                            size_t rows)
{
    size_t count = report->staleness->stale_functions.count;
    if (count)
        screen_heading(screen, " COUNTS  STATE    FUNCTION");
    for (size_t i = 0; i < MIN(rows, count); i++) {
        const struct stale_function *stale = &report->staleness->stale_functions.items[i];
        auto_free char *before = string_format(
            "%6.1f%%  %s  ", 100 * fraction(stale->function->own, report->digest->samples),
            state_names[stale->state]);
        auto_free char *why = explain(stale);
        screen_function(screen, stale->state == FUNCTION_MISSING ? STYLE_HOT : STYLE_WARM, before,
                        stale->function->name, why);
    }
    screen_rest(screen, count, rows);
}

static void print_sites(const struct screen *screen, const struct staleness *staleness, size_t rows)
{
    if (staleness->stale_sites.count)
        screen_heading(screen, "  CALLS  STATE    SITE -> CALLEE");
    for (size_t i = 0; i < MIN(rows, staleness->stale_sites.count); i++) {
        const struct stale_site *site = &staleness->stale_sites.items[i];
        auto_free char *before =
            string_format("%7s  %-7s  ", count_text(site->calls).text, faults[site->fault]);
        auto_free char *caller =
            location_title(site->function->name, site->location, site->function->checksum);
        auto_free char *callee =
            name_demangled(site->callee ? site->callee : "(an indirect call)", NAME_BRIEF);
        auto_free char *call = string_format("%s -> %s", caller, callee);
        screen_row(screen, STYLE_WARM, before, call, "");
    }
    screen_rest(screen, staleness->stale_sites.count, rows);
}

static void print_summary(const struct screen *screen, const struct staleness_report *report)
{
    const struct staleness *staleness = report->staleness;
    enum style style =
        staleness_matched_share(report) < report->least_matched ? STYLE_HOT : STYLE_GOOD;
    for (enum function_state kind = 0; kind < FUNCTION_STATES; kind++)
        screen_line(screen, kind == FUNCTION_MATCHED ? style : STYLE_PLAIN,
                    "%s  %5.1f%% of the counts, in %zu function%s", state_names[kind],
                    100 * share_of_kind(report, kind), staleness->functions[kind],
                    plural(staleness->functions[kind]));
    screen_line(screen, staleness->stale_sites.count ? STYLE_WARM : STYLE_PLAIN,
                "sites    %zu no longer fit%s, of %zu", staleness->stale_sites.count,
                staleness->stale_sites.count == 1 ? "s" : "", staleness->sites);
    auto_free char *verdict = verdict_text(report->verdict);
    screen_line(screen, verdict_is_enough(report->verdict) ? STYLE_PLAIN : STYLE_WARM,
                "counts   %s", verdict);
    if (report->verdict.is_from_timer)
        screen_line(screen, STYLE_WARM, "source   timer samples, which show no branches");
}

void staleness_print(FILE *stream, const struct staleness_report *report, size_t rows)
{
    struct screen screen = screen_of(stream);
    print_summary(&screen, report);
    print_functions(&screen, report, rows);
    print_sites(&screen, report->staleness, rows);
}

static json_t *json_stale_function(const struct staleness_report *report,
                                   const struct stale_function *stale)
{
    json_t *shift = stale->cause == CAUSE_SHIFTED
                        ? json_pack("{si si}", "from", stale->shift.from, "by", stale->shift.by)
                        : json_null();
    return json_named(stale->function->name,
                      json_pack("{sf ss ss? so}", "share",
                                fraction(stale->function->own, report->digest->samples), "state",
                                state_names[stale->state], "because", causes[stale->cause].code,
                                "shift", shift));
}

static json_t *json_stale_site(const struct stale_site *site)
{
    return json_named(site->function->name,
                      json_pack("{ss ss so sI}", "location", location_text(site->location).text,
                                "state", faults[site->fault], "callee",
                                json_text_or_null(site->callee), "calls",
                                packed_count(site->calls)));
}

void staleness_print_json(FILE *stream, const struct staleness_report *report, size_t rows)
{
    const struct staleness *staleness = report->staleness;
    json_t *functions = json_array(), *sites = json_array();
    for (size_t i = 0; i < MIN(rows, staleness->stale_functions.count); i++)
        json_array_append_new(functions,
                              json_stale_function(report, &staleness->stale_functions.items[i]));
    for (size_t i = 0; i < MIN(rows, staleness->stale_sites.count); i++)
        json_array_append_new(sites, json_stale_site(&staleness->stale_sites.items[i]));
    json_auto_t *all = json_pack("{sb}", "passed", report->passes);
    for (enum function_state kind = 0; kind < FUNCTION_STATES; kind++)
        json_object_set_new(all, state_names[kind],
                            json_pack("{sf sI}", "share", share_of_kind(report, kind), "functions",
                                      packed_count(staleness->functions[kind])));
    json_object_update_new(all, json_pack("{sf sb sf sb sI so so}",                           //
                                          "density", report->density,                         //
                                          "enough", verdict_is_enough(report->verdict),       //
                                          "time_factor", (double)report->verdict.time_factor, //
                                          "from_timer", report->verdict.is_from_timer,        //
                                          "sites_checked", packed_count(staleness->sites),    //
                                          "functions", functions, "sites", sites));
    json_write(stream, all);
}
