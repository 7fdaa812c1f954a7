#include "cli/report_options.h"

#include "base/quantity.h"

enum { DEFAULT_ROWS = 15 };

static struct error *option_rows(const char *text, void *field)
{
    uint64_t rows = 0;
    TRY(parse_whole_number(text, &rows));
    if (!rows)
        return error_new("it must be at least 1");
    *(size_t *)field = rows;
    return NULL;
}

#define FIELD(name) offsetof(struct report_options, name)

const struct option_spec report_option_specs[] = {
    {"top", 0, "N", option_rows, FIELD(top), "rows in each list; by default 15, and all in JSON"},
    {"json", 0, NULL, option_flag, FIELD(json), "print the report as JSON"},
    {"output", 'o', "FILE", option_text, FIELD(output), "write the report to this file"},
    {0},
};

size_t report_rows(const struct report_options *options)
{
    return options->top ? options->top : options->json ? SIZE_MAX : DEFAULT_ROWS;
}
