#include "report/diff/comparison_report.h"

#include "report/json_parts.h"
#include "report/show/annotation.h"

static const char *const side_names[SIDES] = {"a", "b"};

static double compared_share(const struct call_comparison *calls, size_t side)
{
    return calls->all[side] > 0 ? calls->compared[side] / calls->all[side] : 0;
}

static void print_overlaps(const struct screen *screen, const struct comparison *comparison)
{
    const struct call_comparison *calls = &comparison->calls;
    screen_heading(screen, "OVERLAP");
    if (comparison->function_overlap >= 0)
        screen_line(screen, STYLE_PLAIN, "%6.1f%%  functions", 100 * comparison->function_overlap);
    if (comparison->line_overlap >= 0)
        screen_line(screen, STYLE_PLAIN, "%6.1f%%  %s", 100 * comparison->line_overlap,
                    comparison->sides[0].input->profile.has_probes ? "probes" : "lines");
    if (calls->overlap >= 0)
        screen_line(screen, STYLE_PLAIN,
                    "%6.1f%%  call targets, over %.1f%% of A's indirect calls and %.1f%% of B's",
                    100 * calls->overlap, 100 * compared_share(calls, 0),
                    100 * compared_share(calls, 1));
    else
        screen_line(screen, STYLE_FAINT, "      -  call targets: none can be compared");
}

static void print_move(const struct screen *screen, const double shares[SIDES], const char *name)
{
    double change = 100 * (shares[1] - shares[0]);
    auto_free char *figures =
        string_format("%6.1f%% %6.1f%% %+7.1f  ", 100 * shares[0], 100 * shares[1], change);
    screen_function(screen, change > 0 ? STYLE_WARM : STYLE_GOOD, figures, name, "");
}

static void print_functions(const struct screen *screen, const struct comparison *comparison,
                            size_t rows)
{
    if (comparison->functions.count)
        screen_heading(screen, "      A       B  CHANGE  FUNCTION");
    for (size_t i = 0; i < MIN(rows, comparison->functions.count); i++)
        print_move(screen, comparison->functions.items[i].shares,
                   comparison->functions.items[i].name);
    screen_rest(screen, comparison->functions.count, rows);
}

static void print_targets(const struct screen *screen, const struct comparison *comparison,
                          size_t rows)
{
    const struct call_comparison *calls = &comparison->calls;
    bool has_probes = comparison->sides[0].input->profile.has_probes;
    if (calls->moves.count)
        screen_heading(screen, calls->by_site ? "      A       B  CHANGE  SITE -> TARGET"
                                              : "      A       B  CHANGE  CALLER -> TARGET");
    for (size_t i = 0; i < MIN(rows, calls->moves.count); i++) {
        const struct target_move *move = &calls->moves.items[i];
        auto_free char *caller = calls->by_site
                                     ? location_title(move->function, move->location, has_probes)
                                     : name_demangled(move->function, NAME_BRIEF);
        auto_free char *target = name_demangled(move->target, NAME_SHORT);
        auto_free char *call = string_format("%s -> %s", caller, target);
        print_move(screen, move->shares, call);
    }
    screen_rest(screen, calls->moves.count, rows);
}

static const char *name_of(const struct comparison *comparison, uint32_t function)
{
    return comparison->views[1].digest.functions.items[function].name;
}

static void print_promotion(const struct screen *screen, const struct comparison *comparison,
                            const struct promotion_change *change)
{
    const struct view *view = &comparison->views[1];
    bool is_gained = promotes(&change->sides[1]);
    auto_free char *place = source_place_text(view, change->function, change->location);
    if (!place)
        place = location_title(name_of(comparison, change->function), change->location,
                               view->input->profile.has_probes);
    auto_free char *before =
        string_format("%6.1f%% %6.1f%% %7s  %s -> ", 100 * change->sides[0].share,
                      100 * change->sides[1].share, is_gained ? "gained" : "lost", place);
    auto_free char *why = string_format(": in %s, %s", is_gained ? "A" : "B",
                                        promotion_verdict(&change->sides[!is_gained]));
    screen_target(screen, is_gained ? STYLE_GOOD : STYLE_WARM, before,
                  name_of(comparison, change->target), why);
}

static void print_promotions(const struct screen *screen, const struct comparison *comparison,
                             size_t rows)
{
    const promotion_changes *changes = &comparison->promotions;
    if (comparison->has_promotions)
        screen_heading(screen, changes->count ? "      A       B  CHANGE  PROMOTION"
                                              : "No promotion changes.");
    for (size_t i = 0; i < MIN(rows, changes->count); i++)
        print_promotion(screen, comparison, &changes->items[i]);
    screen_rest(screen, changes->count, rows);
}

static void print_mismatches(const struct screen *screen, const struct call_comparison *calls,
                             size_t rows)
{
    if (calls->mismatches.count)
        screen_heading(screen, "A SITES B SITES   CALLS  NOT COMPARED: ITS SITES DIFFER");
    for (size_t i = 0; i < MIN(rows, calls->mismatches.count); i++) {
        const struct site_mismatch *mismatch = &calls->mismatches.items[i];
        auto_free char *figures = string_format("%7zu %7zu %6.1f%%  ", mismatch->sites[0],
                                                mismatch->sites[1], 100 * mismatch->share);
        screen_function(screen, STYLE_PLAIN, figures, mismatch->function, "");
    }
    screen_rest(screen, calls->mismatches.count, rows);
}

void comparison_print(FILE *stream, const struct comparison *comparison, size_t rows)
{
    struct screen screen = screen_of(stream);
    for (size_t side = 0; side < SIDES; side++)
        screen_row(&screen, STYLE_HEADING, side ? "B  " : "A  ",
                   comparison->sides[side].input->name,
                   comparison->sides[side].is_instrumented ? " (instrumented)" : "");
    print_overlaps(&screen, comparison);
    print_functions(&screen, comparison, rows);
    print_targets(&screen, comparison, rows);
    print_promotions(&screen, comparison, rows);
    print_mismatches(&screen, &comparison->calls, rows);
    advice_print(&screen, &comparison->warnings);
}

static json_t *json_overlap(double overlap)
{
    return overlap >= 0 ? json_real(MIN(overlap, 1)) : json_null();
}

static json_t *json_shares(const double shares[SIDES])
{
    return json_pack("{sf sf}", side_names[0], shares[0], side_names[1], shares[1]);
}

static json_t *json_target_move(const struct target_move *move, bool by_site)
{
    json_t *object = json_named(move->target, json_shares(move->shares));
    json_object_set_new(object, "caller", json_plain_text(move->function));
    json_object_set_new(object, "location",
                        by_site ? json_string(location_text(move->location).text) : json_null());
    return object;
}

static json_t *json_mismatch(const struct site_mismatch *mismatch)
{
    return json_named(mismatch->function,
                      json_pack("{s{sI sI} sf}", "sites", side_names[0],
                                packed_count(mismatch->sites[0]), side_names[1],
                                packed_count(mismatch->sites[1]), "share", mismatch->share));
}

static json_t *json_promotion(const struct comparison *comparison,
                              const struct promotion_change *change)
{
    json_t *object =
        json_target_move(&(struct target_move){name_of(comparison, change->function),
                                               name_of(comparison, change->target),
                                               change->location,
                                               {change->sides[0].share, change->sides[1].share}},
                         true);
    json_object_set_new(object, "promoted_in",
                        json_string(side_names[promotes(&change->sides[1])]));
    return object;
}

void comparison_print_json(FILE *stream, const struct comparison *comparison, size_t rows)
{
    const struct call_comparison *calls = &comparison->calls;
    json_t *functions = json_array(), *targets = json_array(), *mismatches = json_array();
    for (size_t i = 0; i < MIN(rows, comparison->functions.count); i++)
        json_array_append_new(functions,
                              json_named(comparison->functions.items[i].name,
                                         json_shares(comparison->functions.items[i].shares)));
    for (size_t i = 0; i < MIN(rows, calls->moves.count); i++)
        json_array_append_new(targets, json_target_move(&calls->moves.items[i], calls->by_site));
    for (size_t i = 0; i < MIN(rows, calls->mismatches.count); i++)
        json_array_append_new(mismatches, json_mismatch(&calls->mismatches.items[i]));
    json_t *promotions = comparison->has_promotions ? json_array() : json_null();
    for (size_t i = 0; i < MIN(rows, comparison->promotions.count); i++)
        json_array_append_new(promotions,
                              json_promotion(comparison, &comparison->promotions.items[i]));
    const double compared[SIDES] = {compared_share(calls, 0), compared_share(calls, 1)};
    json_auto_t *all = json_pack("{s{so so so} so so so so so}", "overlap",               //
                                 "functions", json_overlap(comparison->function_overlap), //
                                 "lines", json_overlap(comparison->line_overlap),         //
                                 "targets", json_overlap(calls->overlap),                 //
                                 "calls_compared", json_shares(compared),                 //
                                 "functions", functions, "targets", targets,              //
                                 "promotions", promotions, "not_compared", mismatches);
    json_write(stream, all);
}
