/* What limits a profile or a report, and the command to run next. */
#pragma once

#include "report/screen.h"
#include "report/show/view.h"

struct advice {
    bool is_warning;
    char *text;
    char *command; /* may be NULL */
};

typedef VECTOR(struct advice) advice_list;

/* Only the warnings. They name the profile. */
void advice_add_warnings(advice_list *advice, const struct view *view);

/* The warnings, and then the next steps. `page` is the file that the report goes to, or NULL. */
advice_list advice_for(const struct view *view, const char *page);
void advice_free(advice_list *advice);

void advice_print(const struct screen *screen, const advice_list *advice);
