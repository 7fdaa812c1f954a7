/* Errors as values. A function that can fail returns NULL or an error that its caller owns, and
 * writes its outputs only on success. Library code never prints. */
#pragma once

#include "base/memory.h"

struct error {
    int code;      /* an errno value, or 0 */
    char *message; /* the file or thing at fault, then the cause */
    char *cure;    /* what the user can do about it, or NULL */
};

MUST_CHECK NEVER_NULL struct error *error_new(const char *format, ...) PRINTF_LIKE(1);

/* The message is followed by the system's text for `code`. Common codes come with a cure. */
MUST_CHECK NEVER_NULL struct error *error_system(int code, const char *format, ...) PRINTF_LIKE(2);

/* These two change `error` and return it. Both pass NULL through. */
MUST_CHECK struct error *error_cure(struct error *error, const char *format, ...) PRINTF_LIKE(2);
MUST_CHECK struct error *error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

void error_free(struct error *error);
DEFINE_GUARD(struct error *, error_free)
#define auto_error SCOPED(error_free_guard)

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *failure_ = (call);                                                           \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)

#ifdef __clang_analyzer__
/* The analyzer sees one file at a time, and must know that a failure stays a failure. */
#define error_cure(error, ...) ((void)snprintf(NULL, 0, __VA_ARGS__), (error))
#define error_prefix(error, ...) ((void)snprintf(NULL, 0, __VA_ARGS__), (error))
#endif
