/* Holds a source against a program whose counts are known: a child of this process, in which a
 * thread makes one indirect call over and over, to three equally dear functions. */
#pragma once

#include "collect/sampler.h"

enum { SELF_TEST_TARGETS = 3 };

struct self_test {
    enum source source;
    uint64_t samples;
    double shares[SELF_TEST_TARGETS], true_shares[SELF_TEST_TARGETS];
    uint64_t wrong_counts; /* in a function that is never called */
};

/* Ctrl-C ends it early. */
MUST_CHECK struct error *self_test_run(const struct sampler_settings *settings,
                                       uint64_t duration_ns, struct self_test *result);
