/* An indirect call with its targets, and the promotion plan's verdict on each, in words. */
#pragma once

#include <jansson.h>

#include "promote/plan.h"
#include "report/screen.h"

struct wording {
    const char *code, *explanation;
};

const struct wording *kind_wording(enum site_kind kind);
const struct wording *obstacle_wording(enum obstacle obstacle);
const struct wording *verdict_wording(const struct site_target *target);

/* Its explanation. Without a build, nothing tells whether clang can reach the target. */
const char *fate_text(const struct site_target *target, bool has_build);

/* As `main+2 @ inlinee+3.1`, with brief demangled names. The caller frees it. */
char *site_title(const struct tree *tree, const struct site *site);

struct site_layout {
    bool has_build;
    size_t most_targets; /* the others are summed up */
    const char *place;   /* in the source; may be NULL */
};

void site_print(const struct screen *screen, const struct tree *tree, const struct site *site,
                struct site_layout layout);

/* What a list of sites cannot tell without a build. */
void sites_print_caveat(const struct screen *screen);

json_t *json_site_label(const struct tree *tree, const struct site *site);
json_t *json_site(const struct tree *tree, const struct site *site);
