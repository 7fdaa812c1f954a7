/* The forms of `dump` that get their counts from the daemon. */
#pragma once

#include "cli/builds.h"

/* At least one of the pid, the service and the output's --binary is given. */
struct history_query {
    pid_t pid;
    const char *service;
    uint64_t since_ns;
    uint64_t duration_ns; /* if not 0, the daemon samples the process now */
    double overhead;      /* percent, for that; 0 for the default */
};

/* Asks the daemon and writes the profiles. The code is ENOTCONN if there is no daemon. */
MUST_CHECK struct error *history_dump(const struct history_query *query,
                                      const struct output_options *output);
