/* The options that show, check and diff share: where a report goes, in which form, and how long. */
#pragma once

#include "cli/command.h"

struct report_options {
    const char *output;
    size_t top; /* 0 unless it is given */
    bool json;
};

extern const struct option_spec report_option_specs[];

/* How many rows a list gets: all in JSON, and a screenful in text. */
size_t report_rows(const struct report_options *options);
