#include "fleet/s3/aws_file.h"

#include <errno.h>
#include <strings.h>

#include "base/input.h"
#include "base/prefix.h"

#define BLANKS " \t\r\f\v"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_FILE_BYTES = 1 << 20 };

struct error *aws_file_read(struct aws_file *file, const char *path)
{
    file->path = string_copy(path);
    SCOPED(input_close) struct input input = {0};
    auto_error struct error *error = input_open(&input, path);
    if (error)
        return error->code == ENOENT || error->code == ENOTDIR ? NULL : TAKE(error);
    struct cursor content;
    TRY(input_rest(&input, MAX_FILE_BYTES, &content));
    auto_free char *whole =
        string_format("%.*s", (int)content.left, content.left ? (const char *)content.next : "");
    if (strlen(whole) != content.left || (strchr(whole, '\r') && !strchr(whole, '\n')))
        return error_cure(error_new("%s holds NUL bytes or bare carriage returns", path),
                          "Save it as UTF-8 text with LF or CRLF line ends.");
    file->text = TAKE(whole);
    return NULL;
}

static char *trim(char *text, const char *unwanted)
{
    text += strspn(text, unwanted);
    for (size_t length = strlen(text); length && strchr(unwanted, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static char *without_comment(char *line)
{
    for (char *mark = line; (mark = strpbrk(mark, "#;")); mark++)
        if (mark == line || strchr(BLANKS, mark[-1])) {
            *mark = '\0';
            break;
        }
    return line;
}

/* [NAME] is a profile too. */
static struct aws_entry section_of(char *heading)
{
    const char *kinds[] = {"profile", "services", "sso-session"};
    size_t length = strcspn(heading, BLANKS);
    for (size_t i = 0; heading[length] && i < ARRAY_SIZE(kinds); i++)
        if (length == strlen(kinds[i]) && !strncasecmp(heading, kinds[i], length))
            return (struct aws_entry){kinds[i], trim(heading + length, BLANKS "\"'"), "", "", ""};
    return (struct aws_entry){"profile", heading, "", "", ""};
}

struct nesting {
    struct aws_entry section;
    const char *parent; /* the last name that had no value */
    size_t parent_indent;
};

static bool parse_line(struct aws_file *file, struct nesting *nesting, char *line)
{
    size_t indent = strspn(line, BLANKS);
    line = trim(without_comment(line), BLANKS);
    if (!*line)
        return true;
    char *mark = strpbrk(line, *line == '[' ? "]" : "=:");
    if (!mark)
        return false;
    *mark = '\0';
    if (*line == '[') {
        *nesting = (struct nesting){section_of(trim(line + 1, BLANKS)), ""};
        vector_push(&file->entries, nesting->section);
        return true;
    }
    struct aws_entry entry = nesting->section;
    entry.name = trim(line, BLANKS);
    entry.value = trim(mark + 1, BLANKS);
    /* All that a services section holds is nested, even if it has lost its indentation. */
    if (indent <= nesting->parent_indent && strcmp(entry.kind, "services") != 0)
        nesting->parent = "";
    entry.parent = nesting->parent;
    if (*entry.value)
        vector_push(&file->entries, entry);
    else
        *nesting = (struct nesting){nesting->section, entry.name, indent};
    return true;
}

struct error *aws_file_parse(struct aws_file *file)
{
    struct nesting nesting = {{"", ""}, ""};
    char *rest = file->text;
    if (rest && starts_with(rest, BYTE_ORDER_MARK))
        rest += strlen(BYTE_ORDER_MARK);
    for (size_t number = 1; rest; number++)
        if (!parse_line(file, &nesting, strsep(&rest, "\n")))
            return error_cure(error_new("%s:%zu: the line is neither [profile] nor name = value",
                                        file->path, number),
                              "Correct it, or put # before it.");
    return NULL;
}

const char *aws_file_find(const struct aws_file *file, const struct aws_entry *wanted)
{
    vector_for_each (entry, &file->entries)
        if (!strcmp(entry->kind, wanted->kind) && !strcmp(entry->title, wanted->title) &&
            !strcasecmp(entry->parent, wanted->parent) && !strcasecmp(entry->name, wanted->name))
            return entry->value;
    return NULL;
}

void aws_file_free(struct aws_file *file)
{
    free(file->path);
    free(file->text);
    vector_free(&file->entries);
    *file = (struct aws_file){0};
}
