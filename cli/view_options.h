/* The options that show and diff share: the build, and a page in place of a printed report. */
#pragma once

#include "base/output.h"
#include "cli/report_options.h"
#include "report/build_view.h"

struct view_options {
    struct binary_choice binaries;
    struct build_view_options build;
    const char *html;
    struct report_options report;
};

/* All but --binary, which each command describes in its own way, and those of `report`. */
extern const struct option_spec view_option_specs[];

/* Why they do not go together, or NULL. */
const char *view_options_fault(const struct view_options *options);

/* As output_open and output_commit, for the page or the report. */
MUST_CHECK struct error *view_output_open(struct output *output,
                                          const struct view_options *options);
MUST_CHECK struct error *view_output_commit(struct output *output,
                                            const struct view_options *options);
