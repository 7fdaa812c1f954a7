/* The daemon's log. Every process sends its lines to the supervisor over a socket, and never waits
 * for it: so the confined ones need no access to the journal. */
#pragma once

#include <stdbool.h>
#include <syslog.h> /* priorities */

#include "base/error.h"

struct log_line {
    int priority;
    int code;       /* an errno value, or 0 */
    char event[32]; /* a fixed word, to filter by */
    char message[1024];
    char cure[512]; /* may be empty */
};

void log_event(int log, int priority, const char *event, const char *format, ...) PRINTF_LIKE(4);

/* The error stays the caller's. NULL logs nothing. */
void log_error(int log, int priority, const char *event, const struct error *error);

/* False if no line is waiting. The strings are terminated, and not yet plain text. */
bool log_receive(int log, struct log_line *line);
