/* Lines of a report for people. On a terminal they fit its width, and have colour unless NO_COLOR
 * is set. Whatever bytes a name has, it stays text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

struct screen {
    FILE *stream;
    size_t width; /* SIZE_MAX if lines may have any */
    bool has_colour;
};

enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_FAINT, STYLE_GOOD, STYLE_WARM, STYLE_HOT };

/* COLUMNS sets the width, even of what is no terminal. */
struct screen screen_of(FILE *stream);

/* Cut at its end if it is too long. */
void screen_line(const struct screen *screen, enum style style, const char *format, ...)
    PRINTF_LIKE(3);

/* After an empty line. */
void screen_heading(const struct screen *screen, const char *text);

/* Ends a list of `count` rows, of which at most `rows` were printed. */
void screen_rest(const struct screen *screen, size_t count, size_t rows);

/* A name between two texts, of which the first has the style. The name gives way first, in its
 * middle. */
void screen_row(const struct screen *screen, enum style style, const char *before, const char *name,
                const char *after);

/* The same with a function's name, demangled as fully as fits. */
void screen_function(const struct screen *screen, enum style style, const char *before,
                     const char *name, const char *after);

/* The same, but it keeps the template arguments, which may be all that tells targets apart. */
void screen_target(const struct screen *screen, enum style style, const char *before,
                   const char *name, const char *after);

/* The style of something that has that share of the greatest. */
enum style heat_style(double share);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* In five characters at most: 99999, 100k, 12.3M. */
struct count_text {
    char text[24];
};
struct count_text count_text(uint64_t count);
