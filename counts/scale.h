/* Making counts weigh more or less. Nothing that was above 0 falls to it. */
#pragma once

#include "counts/counts.h"

/* Among the other parts of a sum: the counts stand for another CPU time, and are otherwise as they
 * were. See counts/flatten.h. */
void counts_weigh(struct counts *counts, double factor);

/* In a profile made of them alone: every count is scaled, and the CPU time stays. */
void counts_scale(struct counts *counts, double factor);
