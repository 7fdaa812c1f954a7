/* Timer samples beside traces. A timer finds slow code more often than it runs, so its samples
 * never join a function's traces. They only stand in for traces in the functions that have too
 * few, such as those that only the hosts without a better source have run. */
#pragma once

#include "counts/flatten.h"
#include "symbolmap/functions.h"

/* Leaves each function in only one of the two. Returns the share of the timer samples that stay. */
double keep_better_source(struct functions *functions, struct flat_counts *traced,
                          struct flat_counts *timer);

/* Adds `timer` to `traced`, so that it makes up `share` of the sum, which is below 1. `traced` may
 * be scaled up, to spare the timer's counts from rounding. */
void add_timer_samples(struct flat_counts *traced, const struct flat_counts *timer, double share);
