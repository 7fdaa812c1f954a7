#include "report/page/show_page.h"

#include "report/page/page.h"
#include "report/site_report.h"

static const unsigned char panes[] = {
#include <report/show.html.bytes>
    0};
static const unsigned char script[] = {
#include <report/show.js.bytes>
    0};

enum { MOST_CALLERS = 4 };

struct caller {
    uint32_t function;
    const struct digest_call *call; /* NULL after the last */
};

/* The hottest, by falling calls. */
struct callers {
    struct caller items[MOST_CALLERS];
};

struct subject {
    const struct view *view;
    const struct callers *callers; /* by function */
};

static void add_caller(struct callers *callers, struct caller caller)
{
    for (struct caller *slot = callers->items; caller.call && slot < callers->items + MOST_CALLERS;
         slot++) {
        if (slot->call && slot->call->count >= caller.call->count)
            continue;
        struct caller displaced = *slot;
        *slot = caller;
        caller = displaced;
    }
}

/* The caller frees them. */
static struct callers *find_callers(const struct digest *digest)
{
    struct callers *callers = memory_new(digest->functions.count + 1, sizeof *callers);
    vector_for_each (function, &digest->functions)
        vector_for_each (call, &function->calls)
            if (call->count)
                add_caller(&callers[call->callee],
                           (struct caller){digest_number(digest, function), call});
    return callers;
}

static void put_figures(struct page_writer *writer, const struct digest *digest)
{
    put_raw(writer, "\"figures\":[");
    vector_for_each (function, &digest->functions) {
        put_number(writer, function->has_profile);
        put_number(writer, function->own);
        put_number(writer, function->total);
        put_number(writer, function->entries);
    }
    close_with(writer, "],");
}

/* In preorder: the number of nodes with samples, then for each its function, total and inlinees. */
static void put_nodes(struct page_writer *writer, const struct digest *digest,
                      const struct tree_nodes *nodes)
{
    size_t count = 0;
    vector_for_each (node, nodes)
        count += node->total > 0;
    put_number(writer, count);
    vector_for_each (node, nodes) {
        if (!node->total)
            continue;
        put_number(writer, digest->number_of[node->name]);
        put_number(writer, node->total);
        put_nodes(writer, digest, &node->inlinees);
    }
}

static void put_site(struct page_writer *writer, const struct view *view, const struct site *site,
                     struct string_pool *verdicts)
{
    struct own_call own = view_own_call(view, site);
    put_raw(writer, "[[");
    vector_for_each (node, &site->path)
        put_number(writer, view->digest.number_of[(*node)->name]);
    close_with(writer, "],");
    put_number(writer, own.depth);
    put_place(writer, view, own.function, own.location);
    put_number(writer, site_calls(site));
    put_raw(writer, "[");
    vector_for_each (target, &site->targets) {
        const char *verdict = fate_text(target, view_has_build(view));
        put_number(writer, view_number(view, target->name));
        put_number(writer, target_calls(target));
        put_number(writer, view_has_build(view) && is_promoted(target));
        put_number(writer, string_pool_add(verdicts, verdict, strlen(verdict)));
    }
    close_with(writer, "]],");
}

static void put_sites(struct page_writer *writer, const struct view *view)
{
    SCOPED(string_pool_free) struct string_pool verdicts = {0};
    put_raw(writer, "\"sites\":[");
    vector_for_each (site, &view->plan.sites)
        put_site(writer, view, site, &verdicts);
    close_with(writer, "],\"verdicts\":[");
    table_for_each (const struct pooled_string, verdict, &verdicts.strings)
        put_string(writer, verdict->text);
    close_with(writer, "],");
}

static void put_summary(struct page_writer *writer, const void *subject)
{
    const struct view *view = ((const struct subject *)subject)->view;
    put_raw(writer, "\"profile\":");
    put_string(writer, basename(view->input->name));
    put_raw(writer, "\"locations\":");
    put_string(writer, view_locations(view));
    put_raw(writer, "\"isFromTimer\":");
    put_number(writer, view->verdict.is_from_timer);
    put_raw(writer, "\"isEnough\":");
    put_number(writer, verdict_is_enough(view->verdict));
    put_raw(writer, "\"usesLto\":");
    put_number(writer, view->build->program.uses_lto);
    put_raw(writer, "\"samples\":");
    put_number(writer, view->digest.samples);
    put_figures(writer, &view->digest);
    put_sites(writer, view);
    put_raw(writer, "\"tree\":[");
    put_nodes(writer, &view->digest, &view->plan.tree.functions);
    close_with(writer, "],");
}

static void put_detail(struct page_writer *writer, const void *context, uint32_t function)
{
    const struct subject *subject = context;
    const struct caller *callers = subject->callers[function].items;
    put_raw(writer, "[");
    for (size_t i = 0; i < MOST_CALLERS && callers[i].call; i++)
        put_place(writer, subject->view, callers[i].function, callers[i].call->location);
    close_with(writer, "],");
    SCOPED(annotation_free) struct annotation annotation = page_annotation(subject->view, function);
    put_annotation(writer, &annotation);
}

void show_page_write(FILE *stream, const struct view *view, const char *path)
{
    SCOPED(advice_free) advice_list advice = advice_for(view, path);
    auto_free struct callers *callers = find_callers(&view->digest);
    page_write(stream, &(struct page){panes, script, view, &advice,
                                      &(struct subject){view, callers}, put_summary, put_detail});
}
