/* Counts whose parts are not equally good: traces beside timer samples, or a known rate beside an
 * unknown one. The poorer kind must never spoil the better, nor swamp it. */
#pragma once

#include "counts/counts.h"

bool counts_have_branches(const struct counts *counts);

/* And not only plain timer samples. */
bool counts_have_traces(const struct counts *counts);

/* The sum of its range counts. */
double part_samples(const struct counts_part *part);

/* An estimate, where the part does not tell. */
double part_traces(const struct counts_part *part);

/* Moves the parts that are plain timer samples to `timer`, if there are traces beside them. Returns
 * the share of the CPU time that those parts stand for, or 0 if it moved nothing. */
double counts_split_timer_samples(struct counts *counts, struct counts *timer);

/* Scales the parts of known rate up, if they would weigh less than `ratio` times those of unknown
 * rate. A few traces are raised less, since their noise would spoil a long recording. */
void counts_limit_unknown_rate(struct counts *counts, double ratio);
