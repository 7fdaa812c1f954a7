#include "base/text.h"

#include "base/buffer.h"

/* The length of the character at `next`, or 0 if it is invalid or a control character. */
static size_t plain_length(const uint8_t *next)
{
    if (*next < 0x80)
        return *next >= ' ' && *next != 0x7f;
    if (*next == 0xc2 && next[1] < 0xa0)
        return 0;
    size_t length = strnlen((const char *)next, *next < 0xe0 ? 2 : *next < 0xf0 ? 3 : 4);
    json_auto_t *valid = json_stringn((const char *)next, length);
    return valid ? length : 0;
}

char *plain_text(const char *bytes)
{
    struct buffer text = {0};
    for (const uint8_t *next = (const uint8_t *)bytes; *next;) {
        const uint8_t *start = next;
        size_t length = 0;
        do
            for (next += length; *next >= ' ' && *next < 0x7f;)
                next++;
        while ((length = plain_length(next)));
        buffer_append(&text, start, (size_t)(next - start));
        if (*next) {
            char escape[5];
            snprintf(escape, sizeof escape, "\\x%02x", *next++);
            buffer_append(&text, escape, 4);
        }
    }
    vector_push(&text, 0);
    return (char *)text.items;
}

json_t *json_plain_text(const char *bytes)
{
    auto_free char *text = plain_text(bytes);
    return json_string(text);
}

void json_write(FILE *stream, const json_t *json)
{
    json_dumpf(json, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    fputc('\n', stream);
}
