/* Which services are worth optimizing: where the time of each goes, and what its build lacks. */
#pragma once

#include "cli/list_source.h"
#include "profile/verdict.h"

enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

struct surveyed_service {
    const char *name; /* it lives as long as the source */
    uint64_t cpu_ns, kernel_ns;
    bool is_minor; /* it has under 1% of the time, and the rest is not looked into */

    char *program;    /* the path of the busiest file that `dump` would take; may be NULL */
    double own_share; /* of the time, in all files that `dump` would take */
    enum answer can_be_profiled;
    bool shows_profile;
    struct verdict verdict;
    char *next_step;
};

/* The busiest first. Zeroed, it is empty. */
typedef VECTOR(struct surveyed_service) service_survey;

/* It reads the debug info of the programs that it finds on this machine. */
MUST_CHECK struct error *service_survey_make(const struct list_source *source,
                                             service_survey *survey);

/* Also a scope guard. */
void service_survey_free(service_survey *survey);
