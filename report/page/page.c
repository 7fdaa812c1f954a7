#include "report/page/page.h"

#include "base/number.h"
#include "symbolmap/demangle.h"

/* report/rules.mk turns the files of report/page into these lists of bytes. */
static const unsigned char frame[] = {
#include <report/page.html.bytes>
    0};
static const unsigned char style[] = {
#include <report/page.css.bytes>
    0};
static const unsigned char common_script[] = {
#include <report/page.js.bytes>
    0};

static void put_line(struct page_writer *writer, const struct annotated_line *line)
{
    bool has_links = line->calls.count || line->ways.count;
    put_raw(writer, "[");
    put_number(writer, line->number);
    if (line->has_count)
        put_number(writer, line->count);
    else
        put_string(writer, NULL);
    if (has_links || line->text)
        put_string(writer, line->text);
    if (has_links) {
        put_raw(writer, "[");
        vector_for_each (call, &line->calls) {
            put_number(writer, call->call->callee);
            put_number(writer, call->call->count);
            put_number(writer, call->has_rivals ? MAX(1, (uint64_t)(call->share * 1e6)) : 0);
        }
        close_with(writer, "],[");
        vector_for_each (way, &line->ways) {
            put_number(writer, way->to_line);
            put_number(writer, way->count);
        }
        close_with(writer, "],");
    }
    close_with(writer, "],");
}

struct annotation page_annotation(const struct view *view, uint32_t function)
{
    const struct digest_function *counted = &view->digest.functions.items[function];
    return counted->total ? annotation_of(view, counted) : (struct annotation){0};
}

void put_annotation(struct page_writer *writer, const struct annotation *annotation)
{
    if (!annotation->function) {
        put_string(writer, NULL);
        return;
    }
    put_raw(writer, "[");
    put_string(writer, annotation->path);
    put_string(writer, annotation->problem);
    put_number(writer, annotation->numbering);
    put_raw(writer, "[");
    vector_for_each (line, &annotation->lines)
        put_line(writer, line);
    close_with(writer, "]],");
}

void put_place(struct page_writer *writer, const struct view *view, uint32_t function,
               struct location location)
{
    auto_free char *text = source_place_text(view, function, location);
    if (!text)
        text = string_format(view->input->profile.has_probes ? "probe #%u" : "offset +%u",
                             location.offset);
    put_raw(writer, "[");
    put_number(writer, function);
    put_number(writer, annotated_number(view, function, location));
    put_string(writer, text);
    close_with(writer, "],");
}

static void put_functions(struct page_writer *writer, const struct view *view)
{
    put_raw(writer, "\"functions\":[");
    vector_for_each (function, &view->digest.functions) {
        auto_free char *full = name_demangled(function->name, NAME_FULL);
        auto_free char *brief = name_demangled(function->name, NAME_BRIEF);
        put_raw(writer, "[");
        put_string(writer, function->name);
        put_number(writer, view_is_library(view, digest_number(&view->digest, function)));
        if (strcmp(full, function->name) != 0) {
            put_string(writer, full);
            put_string(writer, brief);
        }
        close_with(writer, "],");
    }
    close_with(writer, "],");
}

static void put_summary(struct page_writer *writer, const struct page *page)
{
    put_raw(writer, "{\"hasBuild\":");
    put_number(writer, view_has_build(page->view));
    put_raw(writer, "\"advice\":[");
    vector_for_each (item, page->advice) {
        put_raw(writer, "[");
        put_number(writer, item->is_warning);
        put_string(writer, item->text);
        put_string(writer, item->command);
        close_with(writer, "],");
    }
    close_with(writer, "],");
    put_functions(writer, page->view);
    page->put_summary(writer, page->subject);
    close_with(writer, "}");
}

/* One line for each function. */
static void put_details(struct page_writer *writer, const struct page *page)
{
    for (uint32_t function = 0; function < page->view->digest.functions.count; function++) {
        put_raw(writer, "[");
        page->put_detail(writer, page->subject, function);
        close_with(writer, "]\n");
        page_writer_flush(writer);
    }
}

/* Copies the frame up to the marker, and moves past that. */
static void put_frame(struct page_writer *writer, const char **rest, const char *marker)
{
    const char *found = strstr(*rest, marker);
    buffer_append(&writer->text, *rest, (size_t)(found - *rest));
    *rest = found + strlen(marker);
}

void page_write(FILE *stream, const struct page *page)
{
    struct page_writer writer = {stream};
    const char *rest = (const char *)frame;
    put_frame(&writer, &rest, "@STYLE@");
    put_raw(&writer, (const char *)style);
    put_frame(&writer, &rest, "@PANES@");
    put_raw(&writer, (const char *)page->panes);
    put_frame(&writer, &rest, "@SUMMARY@");
    put_summary(&writer, page);
    put_frame(&writer, &rest, "@DETAILS@");
    put_details(&writer, page);
    put_frame(&writer, &rest, "@SCRIPT@");
    put_raw(&writer, (const char *)common_script);
    put_raw(&writer, (const char *)page->script);
    put_raw(&writer, rest);
    page_writer_flush(&writer);
    vector_free(&writer.text);
}
