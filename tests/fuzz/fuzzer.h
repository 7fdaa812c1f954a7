/* What every fuzz target includes. */
#pragma once

#include <stdint.h>

#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Frees the error. */
static inline int succeeded(struct error *error)
{
    int success = !error;
    error_free(error);
    return success;
}

static inline FILE *nowhere(void)
{
    static FILE *stream;
    return stream ? stream : (stream = fopen("/dev/null", "w"));
}
