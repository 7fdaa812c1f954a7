#include "cli/view_options.h"

#include "cli/message.h"

#define FIELD(name) offsetof(struct view_options, name)

const struct option_spec view_option_specs[] = {
    {"debug-file", 0, "PATH", option_text, FIELD(binaries.debug_file),
     "the build's debug info, if it is stripped"},
    {"html", 0, "FILE", option_text, FIELD(html), "write everything as one page, for a browser"},
    {"source-dir", 0, "DIR", option_text, FIELD(build.source_folder),
     "where the sources are, if they have moved"},
    {"lto", 0, NULL, option_flag, FIELD(build.uses_lto),
     "the next build uses link-time optimization"},
    {0},
};

const char *view_options_fault(const struct view_options *options)
{
    const struct report_options *report = &options->report;
    if (options->html && (report->json || report->output || report->top))
        return "--html goes with none of --json, --top and -o";
    if (!options->binaries.names.count &&
        (options->binaries.debug_file || options->build.source_folder))
        return "--debug-file and --source-dir need --binary";
    return NULL;
}

struct error *view_output_open(struct output *output, const struct view_options *options)
{
    return output_open(output, options->html ? options->html : options->report.output);
}

struct error *view_output_commit(struct output *output, const struct view_options *options)
{
    TRY(output_commit(output));
    if (options->html && output->target)
        say("wrote %s; open it in a browser", options->html);
    return NULL;
}
