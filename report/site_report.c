#include "report/site_report.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "report/digest.h"
#include "report/json_parts.h"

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
    [FATE_UNKNOWN] = {"unknown", ""},
};

static const struct wording obstacles[] = {
    [OBSTACLE_NULL_NAME] = {"null_name", "its name could mean different functions"},
    [OBSTACLE_ABSENT] = {"absent", "not in this binary, or without debug info"},
    [OBSTACLE_NEEDS_LTO] = {"needs_lto", "in another unit, so it needs LTO"},
};

const struct wording *kind_wording(enum site_kind kind)
{
    return &kinds[kind];
}

const struct wording *obstacle_wording(enum obstacle obstacle)
{
    return &obstacles[obstacle];
}

const struct wording *verdict_wording(const struct site_target *target)
{
    return target->fate == FATE_OBSTRUCTED ? &obstacles[target->obstacle] : &fates[target->fate];
}

const char *fate_text(const struct site_target *target, bool has_build)
{
    return is_promoted(target) && !has_build ? "a candidate for promotion"
                                             : verdict_wording(target)->explanation;
}

/* JSON has the notation of profiles, `main:2 @ inlinee:3.1`. */
static char *site_text(const struct tree *tree, const struct site *site, bool is_for_people)
{
    struct buffer title = {0};
    for (size_t i = 0; i < site->path.count; i++) {
        const char *symbol = tree->names.items[site->path.items[i]->name];
        struct location at =
            i + 1 < site->path.count ? site->path.items[i + 1]->site : site->location;
        auto_free char *part = is_for_people
                                   ? location_title(symbol, at, tree->profile->has_probes)
                                   : string_format("%s:%s", symbol, location_text(at).text);
        buffer_append(&title, " @ ", i ? strlen(" @ ") : 0);
        buffer_append(&title, part, strlen(part));
    }
    vector_push(&title, 0);
    return (char *)title.items;
}

char *site_title(const struct tree *tree, const struct site *site)
{
    return site_text(tree, site, true);
}

static char *calls_and_share(uint64_t calls, uint64_t of_site)
{
    return string_format("%10" PRIu64 " %5.1f%%  ", calls, 100 * fraction(calls, of_site));
}

void site_print(const struct screen *screen, const struct tree *tree, const struct site *site,
                struct site_layout layout)
{
    size_t most_targets = layout.most_targets;
    uint64_t calls = site_calls(site);
    auto_free char *place = layout.place ? string_format("%s in ", layout.place) : string_copy("");
    auto_free char *title = site_title(tree, site);
    auto_free char *summary =
        string_format(": %s, %" PRIu64 " calls", kinds[site->kind].explanation, calls);
    screen_row(screen, STYLE_PLAIN, place, title, summary);
    uint64_t left_out = 0;
    vector_for_each (target, &site->targets) {
        if ((size_t)(target - site->targets.items) >= most_targets) {
            left_out = saturating_add(left_out, target_calls(target));
            continue;
        }
        auto_free char *figures = calls_and_share(target_calls(target), calls);
        auto_free char *verdict = string_format(
            ": %s%s", is_promoted(target) ? "" : "left: ", fate_text(target, layout.has_build));
        screen_target(screen, is_promoted(target) && layout.has_build ? STYLE_GOOD : STYLE_PLAIN,
                      figures, target->name, target->fate == FATE_UNKNOWN ? "" : verdict);
    }
    if (site->targets.count > most_targets) {
        auto_free char *figures = calls_and_share(left_out, calls);
        screen_line(screen, STYLE_FAINT, "%s%zu more", figures, site->targets.count - most_targets);
    }
}

void sites_print_caveat(const struct screen *screen)
{
    screen_line(screen, STYLE_FAINT, "Without --binary, only sites with several targets show,");
    screen_line(screen, STYLE_FAINT, "and a candidate may be out of clang's reach.");
}

json_t *json_site_label(const struct tree *tree, const struct site *site)
{
    auto_free char *label = site_text(tree, site, false);
    return json_plain_text(label);
}

/* A GUID is signed, as in LLVM's IR, and a string, since many readers round large numbers. */
json_t *json_site(const struct tree *tree, const struct site *site)
{
    json_t *targets = json_array();
    vector_for_each (target, &site->targets) {
        json_t *facts =
            json_pack("{so sI sb ss}", "guid", json_sprintf("%" PRId64, (int64_t)target->guid),
                      "calls", packed_count(target_calls(target)), "promoted", is_promoted(target),
                      "outcome", verdict_wording(target)->code);
        json_array_append_new(targets, json_named(target->name, facts));
    }
    return json_pack("{so ss sI so}", "site", json_site_label(tree, site), "kind",
                     kinds[site->kind].code, "calls", packed_count(site_calls(site)), "targets",
                     targets);
}
