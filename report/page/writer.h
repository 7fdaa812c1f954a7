/* Compact JSON that can stand within a script element. Every value is followed by a comma, which
 * closing an array takes back. A page can have many millions of values, so they are not made into
 * jansson's objects. */
#pragma once

#include "base/buffer.h"

/* Start one with its stream and zeroes. */
struct page_writer {
    FILE *stream;
    struct buffer text;
};

static inline void put_raw(struct page_writer *writer, const char *text)
{
    buffer_append(&writer->text, text, strlen(text));
}

void put_number(struct page_writer *writer, uint64_t number);
void put_real(struct page_writer *writer, double number);

/* NULL gives null. */
void put_string(struct page_writer *writer, const char *bytes);

void close_with(struct page_writer *writer, const char *end);

/* Nothing that was put before can be closed after it. */
void page_writer_flush(struct page_writer *writer);
