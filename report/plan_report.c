#include "report/plan_report.h"

#include <inttypes.h>

#include "base/output.h"
#include "report/json_parts.h"
#include "report/site_report.h"

static const char *action_of(const struct change *change)
{
    return change->target->obstacle ? "dropped" : "nested";
}

static void print_change(const struct screen *screen, const struct tree *tree,
                         const struct change *change)
{
    enum obstacle obstacle = change->target->obstacle;
    auto_free char *name = name_demangled(change->target->name, NAME_BRIEF);
    auto_free char *title = site_title(tree, change->site);
    auto_free char *what = string_format(" %s at %s", name, title);
    auto_free char *why = string_format(": %s", obstacle ? obstacle_wording(obstacle)->explanation
                                                         : "it is small and hot");
    screen_row(screen, STYLE_HEADING, action_of(change), what, why);
}

static void print_text(FILE *stream, const struct plan_report *report)
{
    struct screen screen = screen_of(stream);
    vector_for_each (change, &report->changes)
        print_change(&screen, &report->before->tree, change);
    vector_for_each (site, &report->plan->sites)
        site_print(&screen, &report->plan->tree, site,
                   (struct site_layout){report->has_build, SIZE_MAX});
    screen_line(&screen, STYLE_PLAIN, "sites: %zu; the least hot count: %" PRIu64,
                report->plan->sites.count, report->plan->thresholds.hot);
    if (!report->has_build)
        sites_print_caveat(&screen);
}

static void print_json(FILE *stream, const struct plan_report *report)
{
    json_t *sites = json_array(), *changes = json_array();
    vector_for_each (site, &report->plan->sites)
        json_array_append_new(sites, json_site(&report->plan->tree, site));
    vector_for_each (change, &report->changes)
        json_array_append_new(
            changes, json_pack("{so so ss ss?}", "site",
                               json_site_label(&report->before->tree, change->site), "target",
                               json_plain_text(change->target->name), "action", action_of(change),
                               "because", obstacle_wording(change->target->obstacle)->code));
    json_auto_t *all =
        json_pack("{sI sb so so}", "hot_count", packed_count(report->plan->thresholds.hot),
                  "targets_checked", report->has_build, "sites", sites, "changes", changes);
    json_write(stream, all);
}

struct error *plan_report_print(const struct plan_report *report, bool json)
{
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, NULL));
    (json ? print_json : print_text)(output.stream, report);
    return output_commit(&output);
}
