/* What `sprofd show` prints: an overview of the profile, or chosen functions line by line.
 * `rows` is the most that a list gets. */
#pragma once

#include "report/show/view.h"

void overview_print(FILE *stream, const struct view *view, size_t rows);
void overview_print_json(FILE *stream, const struct view *view, size_t rows);

void functions_print(FILE *stream, const struct view *view, const function_choice *chosen,
                     size_t rows);
void functions_print_json(FILE *stream, const struct view *view, const function_choice *chosen);
