/* Whether clang optimized a binary at link time, and so had all its units at hand. */
#pragma once

#include "symbolmap/symbolizer.h"

/* clang writes no table of a unit's addresses unless it is asked to. `sprofd flags` asks the linker
 * alone, so the table marks what was compiled there. A small program shows no other sign. */
#define LTO_MARK_OPTION "-generate-arange-section"

/* Others than the symbolizer read its `has_lto`. */
bool shows_lto(const struct symbolizer *symbolizer);

/* Whether it is part of the name of any symbol, be that undefined or a source file's. */
bool any_symbol_has(const struct symbolizer *symbolizer, const char *text);

/* Whether that was ThinLTO. A small program may show no sign of it. */
bool shows_thin_lto(const struct symbolizer *symbolizer);
