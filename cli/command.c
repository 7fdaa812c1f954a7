#include "cli/command.h"

#include <getopt.h>

#include "base/quantity.h"
#include "base/vector.h"
#include "cli/message.h"

enum { FIRST_LONG_OPTION = 256, HELP_COLUMN = 26 };

struct error *option_flag(const char *text, void *field)
{
    (void)text;
    *(bool *)field = true;
    return NULL;
}

struct error *option_text(const char *text, void *field)
{
    if (!*text)
        return error_new("the value is empty");
    *(const char **)field = text;
    return NULL;
}

struct error *option_duration(const char *text, void *field)
{
    return parse_duration(text, field);
}

struct error *option_percent(const char *text, void *field)
{
    return parse_percent(text, field);
}

/* All of a command's options, with offsets within its settings. */
typedef VECTOR(struct option_spec) option_list;

static option_list list_options(const struct command *command)
{
    option_list list = {0};
    for (size_t i = 0; i < ARRAY_SIZE(command->groups); i++) {
        const struct option_group *group = &command->groups[i];
        for (const struct option_spec *spec = group->options; spec && spec->name; spec++)
            vector_push(&list, *spec)->offset += group->offset;
    }
    vector_push(&list, {.name = "help", .letter = 'h', .help = "show this help"});
    return list;
}

static void print_usage(const struct command *command, FILE *stream)
{
    const char *lead = "usage:";
    for (const char *form = command->usage;; lead = "      ") {
        int length = (int)strcspn(form, "\n");
        fprintf(stream, "%s sprofd %s %.*s\n", lead, command->name, length, form);
        if (!form[length])
            break;
        form += length + 1;
    }
}

static int print_help(const struct command *command, const option_list *options)
{
    print_usage(command, stdout);
    printf("\n%s\n\n", command->summary);
    if (command->details)
        printf("%s\n\n", command->details);
    vector_for_each (spec, options) {
        int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
        width += printf("--%s %s", spec->name, spec->value_name ? spec->value_name : "");
        printf("%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", spec->help);
    }
    return EXIT_SUCCESS;
}

int usage_error(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    auto_free char *problem = string_vformat(format, arguments);
    va_end(arguments);
    say("%s", problem);
    print_usage(command, stderr);
    fprintf(stderr, "See 'sprofd %s --help'.\n", command->name);
    return EXIT_USAGE;
}

static int option_code(const option_list *options, const struct option_spec *spec)
{
    return spec->letter ? spec->letter : FIRST_LONG_OPTION + (int)(spec - options->items);
}

int command_main(const struct command *command, int count, char **arguments)
{
    SCOPED(vector_free) option_list options = list_options(command);
    SCOPED(vector_free) VECTOR(struct option) names = {0};
    SCOPED(vector_free) VECTOR(char) letters = {0};
    if (command->runs_a_command)
        vector_push(&letters, '+');
    vector_push(&letters, ':');
    vector_for_each (spec, &options) {
        vector_push(&names, {spec->name, spec->value_name ? required_argument : no_argument, NULL,
                             option_code(&options, spec)});
        if (spec->letter)
            vector_push(&letters, spec->letter);
        if (spec->letter && spec->value_name)
            vector_push(&letters, ':');
    }
    vector_push(&names, {0});
    vector_push(&letters, '\0');

    auto_free char *settings = memory_new(command->settings_size, 1);
    for (int code; (code = getopt_long(count, arguments, letters.items, names.items, NULL)) >= 0;) {
        if (code == 'h')
            return print_help(command, &options);
        if (code == ':')
            return usage_error(command, "%s needs a value", arguments[optind - 1]);
        if (code == '?' && optopt && optopt < FIRST_LONG_OPTION)
            return usage_error(command, "unknown option -%c", optopt);
        if (code == '?')
            return usage_error(command, "unknown option %s", arguments[optind - 1]);
        vector_for_each (spec, &options) {
            if (option_code(&options, spec) == code &&
                finish(
                    error_prefix(spec->parse(optarg, settings + spec->offset), "--%s", spec->name)))
                return EXIT_USAGE;
        }
    }
    return command->run(command, settings, arguments + optind);
}
