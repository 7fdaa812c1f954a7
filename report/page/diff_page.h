/* The page of `sprofd diff`. */
#pragma once

#include "report/diff/comparison.h"

void diff_page_write(FILE *stream, const struct comparison *comparison);
