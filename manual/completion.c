/* Completion for bash. What an option's value may be follows from the name that the help gives
 * it. */
#include <string.h>

#include "manual/pages.h"

/* Values of other names get no suggestions. */
static const struct {
    const char *value_name, *action;
} value_actions[] = {
    {"FILE", "compopt -o default"},
    {"PATH", "compopt -o default"},
    {"DIR", "compopt -o dirnames"},
    {"PID", "words=$(cd /proc && echo [0-9]*)"},
};

static void write_value_case(FILE *stream, const struct command *command,
                             const struct option_spec *spec)
{
    const char *action = ":";
    for (size_t i = 0; i < ARRAY_SIZE(value_actions); i++)
        if (!strcmp(spec->value_name, value_actions[i].value_name))
            action = value_actions[i].action;
    fprintf(stream, "    %s:--%s:*", command->name, spec->name);
    if (spec->letter)
        fprintf(stream, " | %s:-%c:*", command->name, spec->letter);
    fprintf(stream, ") %s ;;\n", action);
}

static void write_command_cases(FILE *stream, const struct command *command)
{
    SCOPED(vector_free) option_list options = command_options(command);
    vector_for_each (spec, &options)
        if (spec->value_name)
            write_value_case(stream, command, spec);
    fprintf(stream, "    %s:*:-*) words='", command->name);
    vector_for_each (spec, &options)
        fprintf(stream, "--%s ", spec->name);
    fputs("' ;;\n", stream);
}

void write_bash_completion(FILE *stream, const struct command *const *commands)
{
    fputs("# Completion of sprofd's commands and options, for bash.\n"
          "_sprofd()\n{\n"
          "    local words='' command=${COMP_WORDS[1]}\n"
          "    ((COMP_CWORD > 1)) || command=''\n"
          "    case $command:$3:$2 in\n"
          "    :*) words='",
          stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "%s ", (*command)->name);
    fputs("--help --version' ;;\n", stream);
    for (; *commands; commands++)
        write_command_cases(stream, *commands);
    fputs("    *) compopt -o default ;;\n"
          "    esac\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
          "}\n"
          "complete -F _sprofd sprofd\n",
          stream);
}
