/* Writes the man pages, the shell completion and the default settings file into a folder, from the
 * tables that the program itself parses with. It runs at build time. */
#include "base/output.h"
#include "cli/message.h"
#include "manual/pages.h"

static const struct {
    const char *name;
    page_writer *write;
} pages[] = {
    {"sprofd.1", write_overview_page},
    {"sprofd.conf.5", write_settings_page},
    {"sprofd.conf", write_settings_file},
    {"sprofd.bash", write_bash_completion},
};

static struct error *write_file(const char *folder, const char *name, page_writer *write,
                                const struct command *const *subject)
{
    auto_free char *path = string_format("%s/%s", folder, name);
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, path));
    write(output.stream, subject);
    return output_commit(&output);
}

static struct error *write_all(const char *folder)
{
    for (const struct command *const *command = all_commands; *command; command++) {
        auto_free char *name = string_format("sprofd-%s.1", (*command)->name);
        TRY(write_file(folder, name, write_command_page, command));
    }
    for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
        TRY(write_file(folder, pages[i].name, pages[i].write, all_commands));
    return NULL;
}

int main(int count, char **arguments)
{
    return finish(count == 2 ? write_all(arguments[1]) : error_new("name one folder"));
}
