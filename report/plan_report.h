/* A promotion plan, and the changes that led to it, as text or JSON on standard output. */
#pragma once

#include "promote/shape.h"

struct plan_report {
    const struct plan *plan;
    bool has_build;
    const struct plan *before; /* that the changes point into; NULL if there are none */
    change_list changes;
};

MUST_CHECK struct error *plan_report_print(const struct plan_report *report, bool json);
