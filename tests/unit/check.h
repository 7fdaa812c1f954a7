/* What every unit test includes: cmocka, checks on errors, scratch folders and seeded numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(call) check_ok(call, #call)
#define assert_fails_with(call, text) check_failure(call, text)

#define skip_because(reason)                                                                       \
    do {                                                                                           \
        print_message("skipped: %s\n", reason);                                                    \
        skip();                                                                                    \
        return;                                                                                    \
    } while (0)

void check_ok(struct error *error, const char *call);
void check_failure(struct error *error, const char *text);

/* A path within a folder that is removed when the program ends. The caller frees it. */
char *scratch_path(const char *name);

/* The next number of the sequence that `seed` started. */
uint64_t next_random(uint64_t *seed);

/* How many times as thorough to be: SPROFD_TEST_EFFORT, or 1. */
uint64_t test_effort(void);
