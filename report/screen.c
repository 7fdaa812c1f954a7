#include "report/screen.h"

#include <inttypes.h>
#include <locale.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/number.h"
#include "base/scan.h"
#include "base/text.h"
#include "symbolmap/demangle.h"

enum { LEAST_WIDTH = 20, LEAST_NAME_WIDTH = 24 };

static const char ellipsis[] = "...";

static const char *const colours[] = {
    [STYLE_HEADING] = "1", [STYLE_FAINT] = "2",  [STYLE_GOOD] = "32",
    [STYLE_WARM] = "33",   [STYLE_HOT] = "1;31",
};

static const char *environment(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

struct screen screen_of(FILE *stream)
{
    struct winsize size = {0};
    bool is_terminal = !ioctl(fileno(stream), TIOCGWINSZ, &size);
    const char *columns = environment("COLUMNS");
    uint64_t width = size.ws_col;
    scan_decimal(&columns, &width);
    return (struct screen){stream, width ? MAX(width, LEAST_WIDTH) : SIZE_MAX,
                           is_terminal && !*environment("NO_COLOR") &&
                               strcmp(environment("TERM"), "dumb") != 0};
}

/* Moves past one character of plain text, which is UTF-8 in any locale, and gives its columns. */
static size_t take_character(const char **text)
{
    static locale_t utf8;
    if ((unsigned char)**text < 0x80) {
        ++*text;
        return 1;
    }
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    wchar_t character = 0;
    size_t length = mbrtowc(&character, *text, strnlen(*text, 4), &(mbstate_t){0});
    int width = wcwidth(character);
    uselocale(before);
    *text += length <= 4 ? length : 1;
    return width < 0 ? 1 : (size_t)width;
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    while (*text)
        width += take_character(&text);
    return width;
}

/* Where the longest start that has at most `width` columns ends. */
static const char *end_of_start(const char *text, size_t width)
{
    for (const char *next = text; *next; text = next) {
        size_t more = take_character(&next);
        if (more > width)
            break;
        width -= more;
    }
    return text;
}

/* Prints at most `room` columns, of which the last `tail` are the text's last. Returns how many. */
static size_t print_within(FILE *stream, const char *text, size_t room, size_t tail)
{
    size_t width = width_of(text);
    if (width <= room) {
        fputs(text, stream);
        return width;
    }
    if (room < strlen(ellipsis) + tail)
        return room;
    const char *end = text;
    for (size_t passed = 0; passed < width - tail;)
        passed += take_character(&end);
    int length = (int)(end_of_start(text, room - tail - strlen(ellipsis)) - text);
    fprintf(stream, "%.*s%s%s", length, text, ellipsis, end);
    return room;
}

void screen_row(const struct screen *screen, enum style style, const char *before, const char *name,
                const char *after)
{
    auto_free char *first = plain_text(before);
    auto_free char *middle = plain_text(name);
    auto_free char *last = plain_text(after);
    bool is_styled = screen->has_colour && style != STYLE_PLAIN;
    if (is_styled)
        fprintf(screen->stream, "\033[%sm", colours[style]);
    size_t room = screen->width - print_within(screen->stream, first, screen->width, 0);
    if (is_styled)
        fputs("\033[m", screen->stream);
    size_t for_name = MAX(room - MIN(room, width_of(last)), MIN(room, LEAST_NAME_WIDTH));
    room -= print_within(screen->stream, middle, for_name, for_name * 2 / 3);
    print_within(screen->stream, last, room, 0);
    fputc('\n', screen->stream);
}

void screen_line(const struct screen *screen, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    auto_free char *text = string_vformat(format, arguments);
    va_end(arguments);
    screen_row(screen, style, text, "", "");
}

void screen_heading(const struct screen *screen, const char *text)
{
    fputc('\n', screen->stream);
    screen_row(screen, STYLE_HEADING, text, "", "");
}

void screen_rest(const struct screen *screen, size_t count, size_t rows)
{
    if (count > rows)
        screen_line(screen, STYLE_FAINT, "and %zu more; see --top", count - rows);
}

static void print_name(const struct screen *screen, enum style style, const char *before,
                       const char *name, const char *after, enum name_form shortest)
{
    for (enum name_form form = NAME_FULL;; form++) {
        auto_free char *text = name_demangled(name, form);
        if (form == shortest || strlen(before) + strlen(text) + strlen(after) <= screen->width) {
            screen_row(screen, style, before, text, after);
            return;
        }
    }
}

void screen_function(const struct screen *screen, enum style style, const char *before,
                     const char *name, const char *after)
{
    print_name(screen, style, before, name, after, NAME_BRIEF);
}

void screen_target(const struct screen *screen, enum style style, const char *before,
                   const char *name, const char *after)
{
    print_name(screen, style, before, name, after, NAME_SHORT);
}

enum style heat_style(double share)
{
    return share >= 0.5   ? STYLE_HOT
           : share >= 0.1 ? STYLE_WARM
           : share > 0    ? STYLE_PLAIN
                          : STYLE_FAINT;
}

struct count_text count_text(uint64_t count)
{
    struct count_text result;
    double scaled = (double)count / 1000;
    const char *unit = "kMGTPE";
    for (; scaled >= 999.5; unit++)
        scaled /= 1000;
    if (count < 100000)
        snprintf(result.text, sizeof result.text, "%" PRIu64, count);
    else
        snprintf(result.text, sizeof result.text, "%.*f%c", scaled < 99.95, scaled, *unit);
    return result;
}
