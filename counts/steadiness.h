/* Whether more samples would change what a compiler decides. It takes code and call targets without
 * counts for cold, so counts are enough once two halves of them would agree on what runs at all.
 * docs/reference/enough.md has the rule and its calibration. */
#pragma once

#include "counts/counts.h"

/* Zeroed, it is that of no counts. Those of a program's files add up. */
struct steadiness {
    double traces;
    double samples;  /* the sum of all range counts */
    double unsteady; /* the samples on which the halves would disagree */
};

/* In thousandths of the sampling time that is needed. */
enum { SUFFICIENT = 1000 };

/* Fewer traces are never enough: one can hold a thousand turns of a loop, and tells nothing of the
 * program's other phases. */
enum { LEAST_TRACES = 100 };

/* So many samples of one file are steady, and their counts need not be read. */
enum { STEADY_SAMPLES = 10000000 };

/* `weight` is what the counts have been multiplied by, and at least 1. */
struct steadiness steadiness_of(const struct counts *counts, uint64_t weight);

void steadiness_add(struct steadiness *sum, struct steadiness more);

/* The count, times the chance that a random split puts all of it into one half. */
double unsteady_part(uint64_t count);

/* From 1 to SUFFICIENT. */
unsigned sufficiency_of(struct steadiness steadiness);
