/* Scope guards: a variable declared with one is released when its block ends.
 * Ownership leaves a guarded variable only through TAKE or take_fd. */
#pragma once

#include "base/libc.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Calls `release(&variable)` at the end of the scope. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* Defines `release##_guard`, for SCOPED on a pointer that `release` frees. */
#define DEFINE_GUARD(type, release)                                                                \
    static inline __attribute__((unused)) void release##_guard(type *pointer)                      \
    {                                                                                              \
        if (*pointer)                                                                              \
            release(*pointer);                                                                     \
    }

/* Gives the pointer and leaves NULL in the variable. */
#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void free_guard(void *pointer)
{
    free(*(void **)pointer);
}

static inline void close_guard(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

DEFINE_GUARD(FILE *, fclose)

#define auto_free SCOPED(free_guard)
#define auto_close SCOPED(close_guard)
#define auto_fclose SCOPED(fclose_guard)
