/* The generated documents. Each writer takes all commands, up to a NULL, but for the page of one
 * command, which takes the first. */
#pragma once

#include "cli/command.h"

typedef void page_writer(FILE *stream, const struct command *const *commands);

page_writer write_overview_page, write_command_page, write_settings_page;
page_writer write_settings_file, write_bash_completion;
