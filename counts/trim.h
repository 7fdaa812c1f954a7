/* Bounds what calling contexts add to counts. They only tell how the other counts divide among
 * callers, so leaving some out loses no sample. */
#pragma once

#include "counts/counts.h"

/* Keeps, in each part, the contexts of the busiest callers: no more entries than the part has
 * ranges, or than a small fixed number. A caller's contexts stay or go together. */
void counts_trim_contexts(struct counts *counts);
