#include "cli/message.h"

#include "base/text.h"
#include "base/vector.h"

void print_visible(FILE *stream, const char *text)
{
    auto_free char *visible = plain_text(text);
    fputs(visible, stream);
}

static void print_line(const char *lead, const char *text)
{
    fputs(lead, stderr);
    print_visible(stderr, text);
    fputc('\n', stderr);
}

void say(const char *format, ...)
{
    auto_free char *text = FORMATTED(format);
    print_line("sprofd: ", text);
}

int finish(struct error *error)
{
    if (!error)
        return EXIT_SUCCESS;
    say("%s", error->message);
    if (error->cure)
        print_line("  ", error->cure);
    error_free(error);
    return EXIT_FAILURE;
}

char *shell_word(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=/.,:@%";
    if (*text && !text[strspn(text, plain)])
        return string_copy(text);
    VECTOR(char) word = {0};
    vector_push(&word, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            for (const char *escape = "'\\'"; *escape; escape++)
                vector_push(&word, *escape);
        vector_push(&word, *text);
    }
    vector_push(&word, '\'');
    vector_push(&word, '\0');
    return word.items;
}
