/* A file or pipe, read in large pieces: as bytes, or as lines of text however they were saved.
 * A failure ends the input and stays in `failure`: ask input_failure after the last read. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

enum { INPUT_MAX_LINE = 16 << 20 };

struct input {
    const char *name; /* for messages */
    FILE *stream;
    struct buffer buffer;
    size_t start;    /* of what is unread in the buffer */
    uint64_t offset; /* of that place in the file */
    uint64_t line;   /* the number of the last line given */
    struct error *failure;
};

/* "-" is standard input. `path` must outlive the input. Guard it with SCOPED(input_close). */
MUST_CHECK struct error *input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* What these give is valid until the next call on the input. */

/* The next `size` bytes, or all that are left, without consuming them. */
struct cursor input_peek(struct input *input, size_t size);

/* Consumes exactly `size` bytes. The cursor has failed if there are fewer. */
struct cursor input_take(struct input *input, size_t size);

/* All that is left. It is an error if that is more than `limit` bytes. */
MUST_CHECK struct error *input_rest(struct input *input, size_t limit, struct cursor *rest);

/* False past the end, and for going back in a pipe. */
bool input_seek(struct input *input, uint64_t offset);

/* The next line without byte order mark, trailing white space or line end; NULL at the end. */
char *input_line(struct input *input);

/* An error that starts with the file's name and the number of the last line. */
MUST_CHECK NEVER_NULL struct error *input_line_error(const struct input *input, const char *format,
                                                     ...) PRINTF_LIKE(2);

MUST_CHECK struct error *input_failure(struct input *input);
