#include "cli/plan_report.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/message.h"

struct wording {
    const char *code, *explanation;
};

static const struct wording kinds[] = {
    [SITE_INDIRECT_CALL] = {"indirect_call", "indirect call"},
    [SITE_INDIRECT_JUMP] = {"indirect_jump", "indirect jump"},
};

static const struct wording fates[] = {
    [FATE_INLINED] = {"inlined", "promoted, and inlined if its cost allows"},
    [FATE_PROMOTED] = {"promoted", "promoted"},
    [FATE_TOO_COLD] = {"too_cold", "too cold"},
    [FATE_TOO_RARE] = {"too_rare", "too small a share of the calls"},
    [FATE_OVER_LIMIT] = {"over_limit", "over the limit of three"},
    [FATE_BLOCKED] = {"blocked", "behind a target that cannot be promoted"},
    [FATE_RECURSIVE] = {"recursive", "nested within itself"},
};

static const struct wording obstacles[] = {
    [OBSTACLE_NULL_NAME] = {"null_name", "its name could mean different functions"},
    [OBSTACLE_ABSENT] = {"absent", "not in this binary, or without debug info"},
    [OBSTACLE_NEEDS_LTO] = {"needs_lto", "in another unit, so it needs LTO"},
};

static const struct wording *outcome_of(const struct site_target *target)
{
    return target->fate == FATE_OBSTRUCTED ? &obstacles[target->obstacle] : &fates[target->fate];
}

static const char *action_of(const struct change *change)
{
    return change->target->obstacle ? "dropped" : "nested";
}

static void print_line(FILE *stream, char *line)
{
    print_visible(stream, line);
    fputc('\n', stream);
    free(line);
}

static void print_site(FILE *stream, const struct plan *plan, const struct site *site)
{
    auto_free char *label = site_label(&plan->tree, site);
    print_line(stream, string_format("%s: %s, %" PRIu64 " calls", label,
                                     kinds[site->kind].explanation, site_calls(site)));
    vector_for_each (target, &site->targets)
        print_line(stream, string_format("%10" PRIu64 "  %s: %s%s", target_calls(target),
                                         target->name, is_promoted(target) ? "" : "left: ",
                                         outcome_of(target)->explanation));
}

static void print_text(FILE *stream, const struct plan_report *report)
{
    vector_for_each (change, &report->changes) {
        auto_free char *label = site_label(&report->before->tree, change->site);
        enum obstacle obstacle = change->target->obstacle;
        print_line(stream, string_format(
                               "%s %s at %s: %s", action_of(change), change->target->name, label,
                               obstacle ? obstacles[obstacle].explanation : "it is small and hot"));
    }
    vector_for_each (site, &report->plan->sites)
        print_site(stream, report->plan, site);
    fprintf(stream, "sites: %zu; the least hot count: %" PRIu64 "\n", report->plan->sites.count,
            report->plan->thresholds.hot);
}

static json_int_t json_count(uint64_t count)
{
    return (json_int_t)MIN(count, INT64_MAX);
}

static json_t *json_label(const struct plan *plan, const struct site *site)
{
    auto_free char *label = site_label(&plan->tree, site);
    return json_plain_text(label);
}

/* A GUID is signed, as in LLVM's IR, and a string, since many readers round large numbers. */
static json_t *json_site(const struct plan *plan, const struct site *site)
{
    json_t *targets = json_array();
    vector_for_each (target, &site->targets)
        json_array_append_new(targets,
                              json_pack("{so so sI sb ss}", "name", json_plain_text(target->name),
                                        "guid", json_sprintf("%" PRId64, (int64_t)target->guid),
                                        "calls", json_count(target_calls(target)), "promoted",
                                        is_promoted(target), "outcome", outcome_of(target)->code));
    return json_pack("{so ss sI so}", "site", json_label(plan, site), "kind",
                     kinds[site->kind].code, "calls", json_count(site_calls(site)), "targets",
                     targets);
}

static void print_json(FILE *stream, const struct plan_report *report)
{
    json_t *sites = json_array(), *changes = json_array();
    vector_for_each (site, &report->plan->sites)
        json_array_append_new(sites, json_site(report->plan, site));
    vector_for_each (change, &report->changes)
        json_array_append_new(changes, json_pack("{so so ss ss?}", "site",
                                                 json_label(report->before, change->site), "target",
                                                 json_plain_text(change->target->name), "action",
                                                 action_of(change), "because",
                                                 obstacles[change->target->obstacle].code));
    json_auto_t *all =
        json_pack("{sI so so}", "hot_count", json_count(report->plan->thresholds.hot), "sites",
                  sites, "changes", changes);
    json_write(stream, all);
}

struct error *plan_report_print(const struct plan_report *report, bool json)
{
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, NULL));
    (json ? print_json : print_text)(output.stream, report);
    return output_commit(&output);
}
