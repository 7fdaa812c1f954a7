/* Finds the command and runs it. */
#include <string.h>

#include "cli/command.h"
#include "cli/message.h"

static void print_overview(FILE *stream)
{
    fputs("usage: sprofd COMMAND [OPTION...]\n\n"
          "Sample profiles for AutoFDO builds, with or without branch hardware.\n\n",
          stream);
    for (const struct command *const *command = all_commands; *command; command++)
        fprintf(stream, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\nSee 'sprofd COMMAND --help'.\n", stream);
}

int main(int count, char **arguments)
{
    setvbuf(stderr, NULL, _IOLBF, 0);
    if (count < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *name = arguments[1];
    if (count == 3 && !strcmp(name, "help")) {
        name = arguments[2];
        arguments[2] = "--help";
    } else if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (!strcmp(name, "--version")) {
        puts("sprofd " SPROFD_VERSION);
        return EXIT_SUCCESS;
    }
    for (const struct command *const *command = all_commands; *command; command++)
        if (!strcmp(name, (*command)->name))
            return command_main(*command, count - 1, arguments + 1);
    say("unknown command '%s'", name);
    print_overview(stderr);
    return EXIT_USAGE;
}
