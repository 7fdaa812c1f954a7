/* Flow repair: makes the counts of each sampled function obey its control-flow graph. Plain timer
 * samples thereby become ranges, branches, direct calls and entry counts. */
#pragma once

#include "counts/flatten.h"
#include "symbolmap/symbolizer.h"

/* Whether they are timer samples or few traces. Many traces conserve flow well enough. */
bool repair_helps(const struct flat_counts *flat);

/* Replaces the ranges and branches of counts that repair helps. Ask symbolizer_failure afterwards.
 */
void repair_flow(struct symbolizer *symbolizer, struct flat_counts *flat);
