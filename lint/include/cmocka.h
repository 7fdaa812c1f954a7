/* Stands before cmocka's header during lint. A failed check ends its test by a long jump, which the
 * analyzer cannot see; this tells it that the code after a check may rely on it. */
#pragma once

#include_next <cmocka.h>

#undef assert_true
#undef assert_false
#undef assert_non_null
#undef fail

#define fail() __builtin_abort()
#define assert_true(condition) ((condition) ? (void)0 : fail())
#define assert_false(condition) assert_true(!(condition))
#define assert_non_null(pointer) assert_true(pointer)
