#include "cli/commands.h"

#define COMMAND_ROW(name) &name##_command,
const struct command *const all_commands[] = {FOR_EACH_COMMAND(COMMAND_ROW) NULL};
