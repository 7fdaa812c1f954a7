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

/* As `main:2 @ inlinee:3.1`, with brief demangled names. The caller frees it. */
char *site_title(const struct tree *tree, const struct site *site);

/* Sums up the targets after the first `most_targets`. */
void site_print(const struct screen *screen, const struct tree *tree, const struct site *site,
                size_t most_targets);

json_t *json_site_label(const struct tree *tree, const struct site *site);
json_t *json_site(const struct tree *tree, const struct site *site);
