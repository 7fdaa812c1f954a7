#include "base/input.h"

#include <errno.h>
#include <inttypes.h>

#include "base/number.h"

enum { PIECE_BYTES = 256 << 10 };

struct error *input_open(struct input *input, const char *path)
{
    bool is_standard = !strcmp(path, "-");
    *input = (struct input){is_standard ? "standard input" : path,
                            is_standard ? stdin : fopen(path, "re")};
    return input->stream ? NULL : error_system(errno, "cannot open %s", path);
}

void input_close(struct input *input)
{
    if (input->stream && input->stream != stdin)
        fclose(input->stream);
    vector_free(&input->buffer);
    error_free(input->failure);
    *input = (struct input){0};
}

static size_t unread(const struct input *input)
{
    return input->buffer.count - input->start;
}

static void consume(struct input *input, size_t size)
{
    input->start += size;
    input->offset += size;
}

/* Leaves one spare byte, to end the last line with. */
static bool read_piece(struct input *input)
{
    struct buffer *buffer = &input->buffer;
    if (buffer->items && input->start) {
        buffer->count = unread(input);
        memmove(buffer->items, buffer->items + input->start, buffer->count);
        input->start = 0;
    }
    vector_reserve(buffer, PIECE_BYTES + 1);
    if (input->failure || feof(input->stream))
        return false;
    size_t got = fread(buffer->items + buffer->count, 1, PIECE_BYTES, input->stream);
    if (ferror(input->stream))
        input->failure = error_system(errno, "cannot read %s", input->name);
    buffer->count += got;
    return got;
}

struct cursor input_peek(struct input *input, size_t size)
{
    while ((!input->buffer.items || unread(input) < size) && read_piece(input))
        continue;
    return cursor_over(input->buffer.items + input->start, MIN(size, unread(input)));
}

struct cursor input_take(struct input *input, size_t size)
{
    struct cursor bytes = input_peek(input, size);
    if (bytes.left < size)
        return (struct cursor){bytes.next, .failed = true};
    consume(input, size);
    return bytes;
}

struct error *input_rest(struct input *input, size_t limit, struct cursor *rest)
{
    struct cursor bytes = input_peek(input, limit + 1);
    TRY(input_failure(input));
    if (bytes.left > limit)
        return error_new("%s: larger than the limit of %zu MiB", input->name, limit >> 20);
    *rest = input_take(input, bytes.left);
    return NULL;
}

bool input_seek(struct input *input, uint64_t offset)
{
    if (offset < input->offset) {
        if (fseeko(input->stream, (off_t)offset, SEEK_SET))
            return false;
        input->buffer.count = input->start = 0;
        input->offset = offset;
    }
    while (input->offset < offset)
        if (input_take(input, MIN(offset - input->offset, PIECE_BYTES)).failed)
            return false;
    return true;
}

/* With its line end, if it has one. */
static size_t next_line_length(struct input *input)
{
    size_t searched = 0;
    input_peek(input, 1);
    do {
        const uint8_t *line = input->buffer.items + input->start;
        const uint8_t *end = memchr(line + searched, '\n', unread(input) - searched);
        if (end)
            return (size_t)(end - line) + 1;
        searched = unread(input);
    } while (searched <= INPUT_MAX_LINE && read_piece(input));
    return searched;
}

static const char *flaw_of_line(const char *line, size_t length)
{
    if (length > INPUT_MAX_LINE)
        return "the line is longer than the limit of 16 MiB";
    if (memchr(line, '\0', length))
        return "a zero byte, so this is not text in UTF-8";
    return memchr(line, '\r', length) ? "a carriage return without a line feed" : NULL;
}

char *input_line(struct input *input)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t length = next_line_length(input);
    if (!length || input->failure)
        return NULL;
    char *line = (char *)input->buffer.items + input->start;
    consume(input, length);
    input->line++;
    while (length && length <= INPUT_MAX_LINE && line[length - 1] &&
           strchr(" \t\r\n", line[length - 1]))
        length--;
    const char *flaw = flaw_of_line(line, length);
    if (flaw) {
        input->failure = input_line_error(input, "%s", flaw);
        return NULL;
    }
    line[length] = '\0';
    return strncmp(line, byte_order_mark, strlen(byte_order_mark)) ? line
                                                                   : line + strlen(byte_order_mark);
}

struct error *input_line_error(const struct input *input, const char *format, ...)
{
    auto_free char *cause = FORMATTED(format);
    return error_new("%s:%" PRIu64 ": %s", input->name, input->line, cause);
}

struct error *input_failure(struct input *input)
{
    return TAKE(input->failure);
}
