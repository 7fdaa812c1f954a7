/* Allocation that never returns NULL: with no memory left, the program ends with a message.
 * Readers bound every size that comes from input before they allocate. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/scope.h"

#define NEVER_NULL __attribute__((returns_nonnull))

/* Zeroed room for `count` items. */
NEVER_NULL void *memory_new(size_t count, size_t size);
NEVER_NULL void *memory_resize(void *memory, size_t count, size_t size);
NEVER_NULL char *string_copy(const char *text);
NEVER_NULL char *string_format(const char *format, ...) PRINTF_LIKE(1);
NEVER_NULL char *string_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0)));

/* Within a function that takes `format, ...`: the text that they make. The caller frees it. */
#define FORMATTED(format)                                                                          \
    ({                                                                                             \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        char *text_ = string_vformat(format, arguments_);                                          \
        va_end(arguments_);                                                                        \
        text_;                                                                                     \
    })

#define NEW(type) ((type *)memory_new(1, sizeof(type)))
