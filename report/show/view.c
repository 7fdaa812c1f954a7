#include "report/show/view.h"

#include "base/number.h"
#include "base/prefix.h"
#include "report/check/staleness.h"
#include "symbolmap/demangle.h"

static struct error *refuse_several(const char *name, const function_choice *near)
{
    auto_free char *first = name_demangled(near->items[0]->name, NAME_SHORT);
    auto_free char *second = name_demangled(near->items[1]->name, NAME_SHORT);
    return error_cure(error_new("%zu functions have '%s' in their names", near->count, name),
                      "Give more of one. The hottest are '%s' and '%s'.", first, second);
}

static struct error *choose(const struct view *view, const char *name, function_choice *chosen)
{
    SCOPED(vector_free) function_choice near = {0};
    vector_for_each (function, &view->digest.hottest) {
        auto_free char *full = name_demangled((*function)->name, NAME_FULL);
        auto_free char *shorter = name_demangled((*function)->name, NAME_SHORT);
        auto_free char *brief = name_demangled((*function)->name, NAME_BRIEF);
        if (!strcmp((*function)->name, name) || !strcmp(full, name) || !strcmp(shorter, name) ||
            !strcmp(brief, name))
            vector_push(chosen, *function);
        else if (strstr(full, name) || strstr(brief, name))
            vector_push(&near, *function);
    }
    if (!chosen->count && near.count > 1)
        return refuse_several(name, &near);
    if (!chosen->count && near.count)
        vector_push(chosen, near.items[0]);
    if (chosen->count)
        return NULL;
    return error_cure(error_new("%s has no function '%s'", view->input->name, name),
                      view->input->profile.has_hashed_names
                          ? "It has only the MD5 hashes of its names; add --binary."
                          : "Without --function, its hottest are listed.");
}

static struct error *read_build(const struct view *view, struct report_input *input,
                                struct build_view *build)
{
    auto_free bool *is_chosen = memory_new(view->digest.functions.count + 1, sizeof *is_chosen);
    vector_for_each (function, &view->chosen)
        is_chosen[digest_number(&view->digest, *function)] = true;
    build->options.with_branches &= !view->verdict.is_from_timer;
    return build_view_read(build, input, view->chosen.count ? is_chosen : NULL);
}

/* In doubt, `check` takes a function to match. One that has lost most of its calls may still be a
 * stranger of the same name, such as another program's `main`. */
static void find_strangers(struct view *view, const stale_site_list *sites)
{
    auto_free uint64_t *lost = memory_new(view->digest.functions.count + 1, sizeof *lost);
    vector_for_each (site, sites) {
        uint64_t *sum = &lost[digest_number(&view->digest, site->function)];
        *sum = saturating_add(*sum, site->fault == CALL_GONE ? site->calls : 0);
    }
    for (size_t i = 0; i < view->digest.functions.count; i++) {
        if (!lost[i])
            continue;
        uint64_t all = 0;
        vector_for_each (call, &view->digest.functions.items[i].calls)
            all = saturating_add(all, call->count);
        view->has_changed[i] |= lost[i] > all / 2;
    }
}

static void find_changes(struct view *view)
{
    SCOPED(staleness_free)
    struct staleness staleness = staleness_of(view->input, &view->digest, &view->build->index);
    vector_for_each (stale, &staleness.stale_functions)
        view->has_changed[digest_number(&view->digest, stale->function)] =
            stale->state == FUNCTION_CHANGED;
    find_strangers(view, &staleness.stale_sites);
    view->unfit_samples = staleness.samples[FUNCTION_MISSING];
    for (size_t i = 0; i < view->digest.functions.count; i++)
        if (view->has_changed[i])
            view->unfit_samples =
                saturating_add(view->unfit_samples, view->digest.functions.items[i].own);
}

/* The plan follows clang's rules, and needs the compiler to find the site's counts. */
static void withdraw_unsure_fates(struct view *view)
{
    vector_for_each (site, &view->plan.sites) {
        bool is_unsure = !is_for_llvm(view->input);
        vector_for_each (node, &site->path)
            is_unsure |= view->has_changed[view->digest.number_of[(*node)->name]];
        vector_for_each (target, &site->targets)
            target->fate = is_unsure ? FATE_UNKNOWN : target->fate;
    }
}

/* A choice spares reading most of the build, unless hashed names must be restored first. */
struct error *view_open(struct view *view, struct report_input *input, struct build_view *build,
                        const char *function)
{
    struct profile *profile = &input->profile;
    *view = (struct view){input, build, .verdict = verdict_of_profile(profile)};
    if (input->binaries.count && !build->input && (!function || profile->has_hashed_names))
        TRY(read_build(view, input, build));
    view->plan = function ? (struct plan){tree_of(profile)}
                          : plan_of(profile, build->input ? &build->program : NULL);
    view->digest = digest_of(&view->plan.tree);
    if (function)
        TRY(choose(view, function, &view->chosen));
    if (input->binaries.count && !build->input)
        TRY(read_build(view, input, build));
    view->has_changed = memory_new(view->digest.functions.count + 1, sizeof *view->has_changed);
    if (build->input)
        find_changes(view);
    withdraw_unsure_fates(view);
    return build->input ? report_input_failure(build->input) : NULL;
}

void view_free(struct view *view)
{
    free(view->has_changed);
    vector_free(&view->chosen);
    digest_free(&view->digest);
    plan_free(&view->plan);
}

uint32_t view_number(const struct view *view, const char *name)
{
    uint32_t number = 0;
    string_pool_find(&view->input->profile.names, name, strlen(name), &number);
    return number;
}

const char *view_locations(const struct view *view)
{
    return view->input->profile.has_probes ? "pseudo-probes" : "source lines";
}

bool view_is_library(const struct view *view, uint32_t function)
{
    static const char *const folders[] = {"/usr/include/",     "/usr/local/include/",
                                          "/include/c++/",     "/lib/gcc/",
                                          "/lib/clang/",       "/rustc/",
                                          "/.cargo/registry/", NULL};
    static const char *const namespaces[] = {"_ZSt",    "_ZNSt",         "_ZNKSt",         "_ZNSa",
                                             "_ZN3std", "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx", NULL};
    const char *name = view->digest.functions.items[function].name;
    for (const char *const *start = namespaces; *start; start++)
        if (starts_with(name, *start))
            return true;
    const char *path = build_view_path(view->build, function);
    for (const char *const *folder = folders; path && *folder; folder++)
        if (strstr(path, *folder))
            return true;
    return false;
}

struct own_call view_own_call(const struct view *view, const struct site *site)
{
    const struct tree_node *const *path = site->path.items;
    size_t last = site->path.count - 1, depth = last + 1;
    while (depth && view_is_library(view, view->digest.number_of[path[depth - 1]->name]))
        depth--;
    depth = depth ? depth - 1 : last;
    return (struct own_call){depth, view->digest.number_of[path[depth]->name],
                             depth < last ? path[depth + 1]->site : site->location};
}

double view_promoted_share(const struct view *view)
{
    uint64_t some = 0, all = 0;
    vector_for_each (site, &view->plan.sites) {
        all = saturating_add(all, site_calls(site));
        vector_for_each (target, &site->targets)
            some = saturating_add(some, is_promoted(target) ? target_calls(target) : 0);
    }
    return fraction(some, all);
}
