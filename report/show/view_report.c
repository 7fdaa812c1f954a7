#include "report/show/view_report.h"

#include <inttypes.h>

#include "report/json_parts.h"
#include "report/show/advice.h"
#include "report/show/annotation.h"
#include "report/site_report.h"

enum { MOST_TARGETS = 5, INDENT = 17 };

static double percent_of_samples(const struct view *view, uint64_t samples)
{
    return 100 * fraction(samples, view->digest.samples);
}

/* Timer samples show no call, whatever is inferred for inlinees. */
static struct count_text calls_text(const struct view *view, const struct digest_function *function)
{
    return view->verdict.is_from_timer ? (struct count_text){"?"} : count_text(function->entries);
}

static void print_hot_functions(const struct screen *screen, const struct view *view, size_t rows)
{
    const struct digest *digest = &view->digest;
    screen_heading(screen, "   OWN   TOTAL  CALLS  FUNCTION");
    for (size_t i = 0; i < MIN(rows, digest->hottest.count); i++) {
        const struct digest_function *function = digest->hottest.items[i];
        auto_free char *figures = string_format(
            "%5.1f%%  %5.1f%%  %5s  ", percent_of_samples(view, function->own),
            percent_of_samples(view, function->total), calls_text(view, function).text);
        screen_function(screen, heat_style(fraction(function->own, digest->hottest.items[0]->own)),
                        figures, function->name, "");
    }
    screen_rest(screen, digest->hottest.count, rows);
}

static void print_hot_sites(const struct screen *screen, const struct view *view, size_t rows)
{
    const site_list *sites = &view->plan.sites;
    screen_heading(screen,
                   sites->count ? "INDIRECT CALLS" : "No indirect call has a known target.");
    for (size_t i = 0; i < MIN(rows, sites->count); i++) {
        struct own_call own = view_own_call(view, &sites->items[i]);
        auto_free char *place = source_place_text(view, own.function, own.location);
        site_print(screen, &view->plan.tree, &sites->items[i],
                   (struct site_layout){view_has_build(view), MAX(rows / 3, MOST_TARGETS), place});
    }
    screen_rest(screen, sites->count, rows);
    if (!view_has_build(view) && !view->verdict.is_from_timer)
        sites_print_caveat(screen);
}

void overview_print(FILE *stream, const struct view *view, size_t rows)
{
    struct screen screen = screen_of(stream);
    size_t functions = view->digest.hottest.count;
    auto_free char *summary = string_format(
        ": %zu function%s, %s counts%s, by %s", functions, plural(functions),
        count_text(view->digest.samples).text,
        view->verdict.is_from_timer ? " from timer samples" : "", view_locations(view));
    screen_row(&screen, STYLE_PLAIN, "", view->input->name, summary);
    if (view->input->profile.has_hashed_names)
        screen_line(&screen, STYLE_FAINT, "Its names are MD5 hashes; --binary restores them.");
    print_hot_functions(&screen, view, rows);
    print_hot_sites(&screen, view, rows);
    SCOPED(advice_free) advice_list advice = advice_for(view, NULL);
    advice_print(&screen, &advice);
}

static json_t *json_function(const struct view *view, const struct digest_function *function)
{
    return json_named(function->name,
                      json_pack("{sI sI sf sI}",                                        //
                                "own", packed_count(function->own),                     //
                                "total", packed_count(function->total),                 //
                                "share", fraction(function->own, view->digest.samples), //
                                "calls", packed_count(function->entries)));
}

void overview_print_json(FILE *stream, const struct view *view, size_t rows)
{
    json_t *functions = json_array(), *sites = json_array();
    for (size_t i = 0; i < MIN(rows, view->digest.hottest.count); i++)
        json_array_append_new(functions, json_function(view, view->digest.hottest.items[i]));
    for (size_t i = 0; i < MIN(rows, view->plan.sites.count); i++)
        json_array_append_new(sites, json_site(&view->plan.tree, &view->plan.sites.items[i]));
    json_t *matched = view_has_build(view)
                          ? json_real(1 - fraction(view->unfit_samples, view->digest.samples))
                          : json_null();
    json_auto_t *all = json_pack("{sI sb sb sb so so so}",                      //
                                 "samples", packed_count(view->digest.samples), //
                                 "probes", view->input->profile.has_probes,     //
                                 "from_timer", view->verdict.is_from_timer,     //
                                 "targets_checked", view_has_build(view),       //
                                 "matched", matched, "functions", functions, "sites", sites);
    json_write(stream, all);
}

static const char *callee_of(const struct view *view, const struct annotated_call *call)
{
    return view->digest.functions.items[call->call->callee].name;
}

/* Source shows a line's only callee by itself. */
static void print_calls(const struct screen *screen, const struct view *view,
                        const struct annotated_line *line, size_t rows)
{
    size_t listed = 0;
    vector_for_each (call, &line->calls) {
        if ((line->text && !call->has_rivals) || listed++ >= rows)
            continue;
        auto_free char *before = string_format("%*s%5.1f%% call ", INDENT, "", 100 * call->share);
        screen_target(screen, STYLE_GOOD, before, callee_of(view, call), "");
    }
    if (listed > rows)
        screen_line(screen, STYLE_FAINT, "%*s and %zu more; see --top", INDENT, "", listed - rows);
}

static void print_ways(const struct screen *screen, const struct annotated_line *line)
{
    auto_free char *text = string_format("%*s", INDENT, "");
    vector_for_each (way, &line->ways) {
        auto_free char *so_far = TAKE(text);
        text = string_format(way->to_line ? "%s%s%5.1f%% to line %u" : "%s%s%5.1f%% return", so_far,
                             way == line->ways.items ? "" : ", ",
                             100 * fraction(way->count, line->ways_count), way->to_line);
    }
    if (line->ways.count)
        screen_line(screen, STYLE_FAINT, "%s", text);
}

static void print_annotation(const struct screen *screen, const struct view *view,
                             const struct annotation *annotation, size_t rows)
{
    static const char *const headings[] = {
        [NUMBERS_ARE_LINES] = " COUNT    LINE",
        [NUMBERS_ARE_OFFSETS] = " COUNT  OFFSET",
        [NUMBERS_ARE_PROBES] = " COUNT   PROBE",
    };
    const struct digest_function *function = annotation->function;
    screen_function(screen, STYLE_PLAIN, "", function->name, "");
    screen_line(screen, STYLE_PLAIN, "%.1f%% of the counts, %.1f%% with inlinees; %s calls",
                percent_of_samples(view, function->own), percent_of_samples(view, function->total),
                calls_text(view, function).text);
    if (annotation->path)
        screen_row(screen, STYLE_PLAIN, "", annotation->path, "");
    if (view->verdict.is_from_timer)
        screen_row(screen, STYLE_WARM,
                   "note: ", "timer samples show time, not how often a line ran", "");
    if (annotation->problem)
        screen_row(screen, STYLE_WARM, "note: ", annotation->problem, "");
    screen_heading(screen, headings[annotation->numbering]);
    vector_for_each (line, &annotation->lines) {
        if (line->text && line > annotation->lines.items && line[-1].number + 1 < line->number)
            screen_line(screen, STYLE_FAINT, "%14s", "...");
        auto_free char *figures =
            string_format("%6s %7" PRIu32 "%s", line->has_count ? count_text(line->count).text : "",
                          line->number, line->text && *line->text ? "  " : "");
        screen_row(screen, heat_style(fraction(line->count, annotation->hottest)), figures, "",
                   line->text ? line->text : "");
        print_calls(screen, view, line, rows);
        print_ways(screen, line);
    }
}

void functions_print(FILE *stream, const struct view *view, const function_choice *chosen,
                     size_t rows)
{
    struct screen screen = screen_of(stream);
    vector_for_each (function, chosen) {
        SCOPED(annotation_free) struct annotation annotation = annotation_of(view, *function);
        fputs(function == chosen->items ? "" : "\n", stream);
        print_annotation(&screen, view, &annotation, rows);
    }
}

static json_t *json_line(const struct view *view, const struct annotated_line *line)
{
    json_t *calls = json_array(), *branches = json_array();
    vector_for_each (call, &line->calls)
        json_array_append_new(
            calls,
            json_named(callee_of(view, call),
                       json_pack("{ss sI sf}", "location", location_text(call->call->location).text,
                                 "calls", packed_count(call->call->count), "share", call->share)));
    vector_for_each (way, &line->ways)
        json_array_append_new(branches,
                              json_pack("{so sf}", "to",
                                        way->to_line ? json_integer(way->to_line) : json_null(),
                                        "share", fraction(way->count, line->ways_count)));
    return json_pack("{sI so so so so}", "number", packed_count(line->number), "count",
                     line->has_count ? json_integer(packed_count(line->count)) : json_null(),
                     "text", json_text_or_null(line->text), "calls", calls, "branches", branches);
}

void functions_print_json(FILE *stream, const struct view *view, const function_choice *chosen)
{
    static const char *const numberings[] = {
        [NUMBERS_ARE_LINES] = "lines",
        [NUMBERS_ARE_OFFSETS] = "offsets",
        [NUMBERS_ARE_PROBES] = "probes",
    };
    json_t *functions = json_array();
    vector_for_each (function, chosen) {
        SCOPED(annotation_free) struct annotation annotation = annotation_of(view, *function);
        json_t *lines = json_array(), *object = json_function(view, *function);
        vector_for_each (line, &annotation.lines)
            json_array_append_new(lines, json_line(view, line));
        json_object_update_new(object, json_pack("{so so ss so}",                               //
                                                 "file", json_text_or_null(annotation.path),    //
                                                 "note", json_text_or_null(annotation.problem), //
                                                 "numbering", numberings[annotation.numbering], //
                                                 "lines", lines));
        json_array_append_new(functions, object);
    }
    json_auto_t *all = json_pack("{so}", "functions", functions);
    json_write(stream, all);
}
