/* What `sprofd check` prints. */
#pragma once

#include "profile/verdict.h"
#include "report/check/staleness.h"

struct staleness_report {
    const struct digest *digest;
    const struct staleness *staleness;
    double least_matched; /* as a fraction */
    struct verdict verdict;
    double density;
    bool passes;
};

double staleness_matched_share(const struct staleness_report *report);

/* `rows` is the most that a list gets. */
void staleness_print(FILE *stream, const struct staleness_report *report, size_t rows);
void staleness_print_json(FILE *stream, const struct staleness_report *report, size_t rows);
