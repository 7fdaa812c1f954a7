#include "report/show/source_text.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/input.h"
#include "base/regular_file.h"

enum { TAB_WIDTH = 8, MAX_MIB = 64, MAX_LINE_BYTES = 1000 };

/* In the folder, the longest end of the path that exists counts. */
static int open_source(const char *folder, const char *path)
{
    for (const char *end = path; folder && end; end = strchr(end + 1, '/')) {
        auto_free char *moved = string_format("%s/%s", folder, end);
        int fd = open_regular_file(moved);
        if (fd >= 0)
            return fd;
    }
    return open_regular_file(path);
}

static void add_line(struct source_text *file, const char *line)
{
    size_t size = strnlen(line, MAX_LINE_BYTES);
    vector_push(&file->line_starts, file->text.count);
    buffer_append(&file->text, line, size);
    vector_push(&file->text, '\0');
}

static struct error *read_source(const struct source_texts *texts, const char *path,
                                 struct source_text *file)
{
    auto_close int fd = open_source(texts->folder, path);
    struct stat source, binary;
    if (fd < 0 || fstat(fd, &source))
        return error_new("%s is not there to read; name the sources with --source-dir", path);
    if (source.st_size > MAX_MIB << 20)
        return error_new("%s is larger than the limit of %d MiB", path, MAX_MIB);
    SCOPED(input_close) struct input input = {path, fdopen(fd, "r")};
    if (!input.stream)
        return error_system(errno, "cannot read %s", path);
    take_fd(&fd);
    vector_reserve(&file->text, (size_t)source.st_size);
    for (const char *line; input.offset < (uint64_t)source.st_size && (line = input_line(&input));)
        add_line(file, line);
    TRY(input_failure(&input));
    if (!stat(texts->binary_path, &binary) &&
        timespec_ns(source.st_mtim) > timespec_ns(binary.st_mtim))
        return error_new("%s is newer than the binary, so its lines may not fit", basename(path));
    return NULL;
}

const struct source_text *source_text_of(struct source_texts *texts, const char *path)
{
    uint32_t number = string_pool_add(&texts->paths, path, strlen(path));
    if (number == texts->files.count) {
        struct source_text *file = *vector_push(&texts->files, NEW(struct source_text));
        auto_error struct error *error = read_source(texts, path, file);
        file->problem = error ? TAKE(error->message) : NULL;
    }
    return texts->files.items[number];
}

void source_texts_free(struct source_texts *texts)
{
    vector_for_each (file, &texts->files) {
        free((*file)->problem);
        vector_free(&(*file)->text);
        vector_free(&(*file)->line_starts);
        free(*file);
    }
    vector_free(&texts->files);
    string_pool_free(&texts->paths);
}

const char *source_text_line(const struct source_text *file, uint64_t number)
{
    return number && number <= file->line_starts.count
               ? (const char *)file->text.items + file->line_starts.items[number - 1]
               : NULL;
}

char *tabs_as_spaces(const char *line)
{
    char text[MAX_LINE_BYTES + TAB_WIDTH];
    size_t length = 0;
    for (; *line && length < MAX_LINE_BYTES; line++) {
        text[length++] = (char)(*line == '\t' ? ' ' : *line);
        while (*line == '\t' && length % TAB_WIDTH)
            text[length++] = ' ';
    }
    text[length] = '\0';
    return string_copy(text);
}
