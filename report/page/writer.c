#include "report/page/writer.h"

#include "base/text.h"

void put_number(struct page_writer *writer, uint64_t number)
{
    char digits[sizeof "18446744073709551615"], *end = digits + sizeof digits, *first = end;
    *--first = ',';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    buffer_append(&writer->text, first, (size_t)(end - first));
}

void put_real(struct page_writer *writer, double number)
{
    auto_free char *text = string_format("%.6g,", number);
    put_raw(writer, text);
}

/* With no `<`, nothing in a string can end the element. */
void put_string(struct page_writer *writer, const char *bytes)
{
    if (!bytes) {
        put_raw(writer, "null,");
        return;
    }
    auto_free char *text = plain_text(bytes);
    put_raw(writer, "\"");
    for (const char *next = text;; next++) {
        size_t length = strcspn(next, "\"\\<");
        buffer_append(&writer->text, next, length);
        if (!*(next += length))
            break;
        put_raw(writer, *next == '<' ? "\\u003c" : *next == '"' ? "\\\"" : "\\\\");
    }
    put_raw(writer, "\",");
}

void close_with(struct page_writer *writer, const char *end)
{
    writer->text.count -= writer->text.items[writer->text.count - 1] == ',';
    put_raw(writer, end);
}

void page_writer_flush(struct page_writer *writer)
{
    fwrite(writer->text.items, 1, writer->text.count, writer->stream);
    writer->text.count = 0;
}
