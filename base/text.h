/* Names and paths as text. Any user can choose their bytes, and they end up in labels, JSON and
 * log lines. */
#pragma once

#include <jansson.h>

#include "base/memory.h"

/* `bytes` as valid UTF-8 on one line: control characters and invalid bytes become \xNN.
 * Applying it again changes nothing. The caller frees the result. */
char *plain_text(const char *bytes);

/* The same as a JSON string. */
json_t *json_plain_text(const char *bytes);

/* Indented, with a line end. */
void json_write(FILE *stream, const json_t *json);
