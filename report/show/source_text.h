/* The text of source files, each read once. */
#pragma once

#include "base/buffer.h"
#include "base/string_pool.h"

struct source_text {
    char *problem; /* why it has no lines, or why they may not fit; else NULL */
    struct buffer text;
    VECTOR(size_t) line_starts;
};

/* Start one with its first two members and zeroes. */
struct source_texts {
    const char *folder;      /* to search before the recorded paths; may be NULL */
    const char *binary_path; /* a file that is newer may have been edited since */
    struct string_pool paths;
    VECTOR(struct source_text *) files;
};

/* The result lives as long as `texts`. */
const struct source_text *source_text_of(struct source_texts *texts, const char *path);
void source_texts_free(struct source_texts *texts);

/* NULL if there is no such line. The first is 1. */
const char *source_text_line(const struct source_text *file, uint64_t number);

/* Of such a line. The caller frees the result. */
char *tabs_as_spaces(const char *line);
