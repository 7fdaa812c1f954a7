/* The generated documents. Each writer takes all commands, up to a NULL, but for the page of one
 * command, which takes the first. */
#pragma once

#include "cli/command.h"

typedef void page_writer(FILE *stream, const struct command *const *commands);

page_writer write_overview_page, write_command_page, write_settings_page;
page_writer write_settings_file, write_bash_completion, write_commands_markdown;

#define CONVENTIONS                                                                                \
    "Output goes to standard output or, once it is whole, to the file that -o names. Messages "    \
    "go\n"                                                                                         \
    "to standard error. The exit status is 0 if done, 1 on failure, and 2 for wrong usage.\n"      \
    "A TIME is a number and a unit, as in 500ms, 10s, 5m, 24h or 7d."

/* The environment variables, up to a NULL name. */
extern const struct variable {
    const char *name, *meaning;
} variables[];
