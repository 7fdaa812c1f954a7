#include "report/page/diff_page.h"

#include "report/page/page.h"

static const unsigned char panes[] = {
#include <report/diff.html.bytes>
    0};
static const unsigned char script[] = {
#include <report/diff.js.bytes>
    0};

static void put_side(struct page_writer *writer, const struct view *view)
{
    put_raw(writer, "[");
    put_string(writer, view->input->name);
    put_number(writer, view->digest.samples);
    put_real(writer, view_promoted_share(view));
    put_raw(writer, "[");
    vector_for_each (function, &view->digest.functions)
        put_number(writer, function->own);
    close_with(writer, "]],");
}

static void put_promotions(struct page_writer *writer, const struct comparison *comparison)
{
    put_raw(writer, "\"promotions\":[");
    vector_for_each (change, &comparison->promotions) {
        put_raw(writer, "[");
        put_place(writer, &comparison->views[1], change->function, change->location);
        put_number(writer, change->target);
        put_number(writer, promotes(&change->sides[1]));
        for (size_t side = 0; side < SIDES; side++) {
            put_real(writer, change->sides[side].share);
            put_string(writer, promotion_verdict(&change->sides[side]));
        }
        close_with(writer, "],");
    }
    close_with(writer, "],");
}

struct site_origin {
    struct line_key key; /* with a function for the node */
    struct own_call call;
};

/* A site in a library goes by the user's own call, if only one leads to it. */
static struct table find_origins(const struct comparison *comparison)
{
    struct table origins = TABLE_OF(struct site_origin, key);
    for (const struct view *view = comparison->views; view < comparison->views + SIDES; view++) {
        vector_for_each (site, &view->plan.sites) {
            struct line_key key = {
                view->digest.number_of[site->path.items[site->path.count - 1]->name],
                site->location};
            struct own_call own = view_own_call(view, site);
            bool is_new;
            struct site_origin *origin = table_insert(&origins, &key, &is_new);
            bool is_only = is_new || (origin->call.function == own.function &&
                                      !compare_locations(origin->call.location, own.location));
            origin->call = is_only ? own : (struct own_call){0, key.node, key.location};
        }
    }
    return origins;
}

static void put_targets(struct page_writer *writer, const struct comparison *comparison)
{
    const struct view *view = &comparison->views[1];
    SCOPED(table_free) struct table origins = find_origins(comparison);
    put_raw(writer, "\"targets\":[");
    vector_for_each (move, &comparison->calls.moves) {
        uint32_t function = view_number(view, move->function);
        put_raw(writer, "[");
        if (comparison->calls.by_site) {
            const struct site_origin *origin =
                table_find(&origins, &(struct line_key){function, move->location});
            struct own_call call =
                origin ? origin->call : (struct own_call){0, function, move->location};
            put_place(writer, view, call.function, call.location);
        } else {
            put_raw(writer, "[");
            put_number(writer, function);
            close_with(writer, "],");
        }
        put_number(writer, view_number(view, move->target));
        put_real(writer, move->shares[0]);
        put_real(writer, move->shares[1]);
        close_with(writer, "],");
    }
    close_with(writer, "],");
}

static void put_summary(struct page_writer *writer, const void *subject)
{
    const struct comparison *comparison = subject;
    put_raw(writer, "\"sides\":[");
    for (size_t side = 0; side < SIDES; side++)
        put_side(writer, &comparison->views[side]);
    close_with(writer, "],\"overlaps\":[");
    put_real(writer, comparison->function_overlap);
    put_real(writer, comparison->line_overlap);
    put_real(writer, comparison->calls.overlap);
    close_with(writer, "],\"hasPromotions\":");
    put_number(writer, comparison->has_promotions);
    put_promotions(writer, comparison);
    put_targets(writer, comparison);
}

/* The page shows no calls, and needs the text of a line only once. */
static void trim(struct annotation *first, struct annotation *second)
{
    size_t next = 0;
    vector_for_each (line, &first->lines) {
        while (next < second->lines.count && second->lines.items[next].number < line->number)
            next++;
        if (next < second->lines.count && second->lines.items[next].number == line->number)
            free(TAKE(line->text));
        line->calls.count = 0;
    }
    vector_for_each (line, &second->lines)
        line->calls.count = 0;
}

static void put_detail(struct page_writer *writer, const void *subject, uint32_t function)
{
    const struct comparison *comparison = subject;
    if (comparison->line_overlap < 0)
        return;
    SCOPED(annotation_free)
    struct annotation first = page_annotation(&comparison->views[0], function);
    SCOPED(annotation_free)
    struct annotation second = page_annotation(&comparison->views[1], function);
    trim(&first, &second);
    put_annotation(writer, &first);
    put_annotation(writer, &second);
}

void diff_page_write(FILE *stream, const struct comparison *comparison)
{
    page_write(stream, &(struct page){panes, script, &comparison->views[1], &comparison->warnings,
                                      comparison, put_summary, put_detail});
}
