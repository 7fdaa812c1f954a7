/* What the HTML pages share. Each is one file that holds its style, its script and its data, and
 * loads nothing. report/page/data.js reads the data, and names the members of each array. */
#pragma once

#include "report/page/writer.h"
#include "report/show/advice.h"
#include "report/show/annotation.h"

struct page {
    const unsigned char *panes, *script; /* each ends with a NUL */
    const struct view *view;             /* which names the functions */
    const advice_list *advice;
    const void *subject;
    /* Further members of the one object that the page needs as it opens. */
    void (*put_summary)(struct page_writer *writer, const void *subject);
    /* The items of an array that the page parses only when it shows that function. */
    void (*put_detail)(struct page_writer *writer, const void *subject, uint32_t function);
};

void page_write(FILE *stream, const struct page *page);

/* Zeroed for a function without samples. */
struct annotation page_annotation(const struct view *view, uint32_t function);
void put_annotation(struct page_writer *writer, const struct annotation *annotation);

/* The function, the line as its annotation numbers it, and that line in words. */
void put_place(struct page_writer *writer, const struct view *view, uint32_t function,
               struct location location);
