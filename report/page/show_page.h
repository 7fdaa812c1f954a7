/* The page of `sprofd show`. */
#pragma once

#include "report/show/view.h"

/* The view must be of all functions. `path` is where the page goes, for the commands in it. */
void show_page_write(FILE *stream, const struct view *view, const char *path);
