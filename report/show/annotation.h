/* One function, line by line: its source with the counts, calls and branches of each line. Without
 * a build that fits, the lines are the profile's own offsets or probes, and have no text. */
#pragma once

#include "report/show/view.h"

struct annotated_call {
    uint32_t line;
    const struct digest_call *call;
    double share; /* of its site's calls */
    bool has_rivals;
};

struct annotated_line {
    uint32_t number;
    char *text; /* may be NULL */
    bool has_count;
    uint64_t count; /* the greatest among its blocks */
    struct {
        const struct annotated_call *items;
        size_t count;
    } calls; /* site by site, by falling count */
    struct {
        const struct way *items;
        size_t count;
    } ways; /* none, or at least two */
    uint64_t ways_count;
};

struct annotation {
    const struct digest_function *function;
    enum { NUMBERS_ARE_LINES, NUMBERS_ARE_OFFSETS, NUMBERS_ARE_PROBES } numbering;
    const char *path;                    /* NULL if it is unknown */
    const char *problem;                 /* with the source, or NULL */
    uint64_t hottest;                    /* count */
    VECTOR(struct annotated_line) lines; /* long stretches without counts are left out */
    VECTOR(struct annotated_call) calls;
};

/* The view must outlive the result. */
struct annotation annotation_of(const struct view *view, const struct digest_function *function);
void annotation_free(struct annotation *annotation);

/* The number under which an annotation of the function has that location's calls, or NO_LINE. */
uint32_t annotated_number(const struct view *view, uint32_t function, struct location location);

#define NO_LINE UINT32_MAX

/* As `main.c:12`, or NULL if the line is unknown. The caller frees it. */
char *source_place_text(const struct view *view, uint32_t function, struct location location);
