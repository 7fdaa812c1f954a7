#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

static bool is_standard_output(const char *path)
{
    return !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

static struct error *cannot_write(const struct output *output, int code)
{
    return error_system(code, "cannot write %s", output->name);
}

/* Creates a hidden file beside the target, with the permissions of `old` if there is one. */
static int create_temporary(struct output *output, const struct stat *old)
{
    output->target = old ? realpath(output->name, NULL) : string_copy(output->name);
    if (!output->target)
        return -1;
    int folder_length = (int)(basename(output->target) - output->target);
    auto_free char *temporary =
        string_format("%.*s.sprofd-%08x.tmp", folder_length, output->target, arc4random());
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -1;
    output->temporary = TAKE(temporary);
    if (old)
        fchmod(fd, old->st_mode & 0777);
    return fd;
}

struct error *output_open(struct output *output, const char *path)
{
    *output = (struct output){0};
    if (is_standard_output(path)) {
        output->name = string_copy("standard output");
        output->stream = stdout;
        return NULL;
    }
    output->name = string_copy(path);
    struct stat old;
    bool exists = !stat(path, &old);
    if (!exists && (errno != ENOENT || !*path))
        return cannot_write(output, errno);
    auto_close int fd = exists && !S_ISREG(old.st_mode)
                            ? open(path, O_WRONLY | O_CLOEXEC)
                            : create_temporary(output, exists ? &old : NULL);
    if (fd < 0 || !(output->stream = fdopen(fd, "w")))
        return cannot_write(output, errno);
    take_fd(&fd);
    return NULL;
}

struct error *output_commit(struct output *output)
{
    /* The stream forgets why an earlier write failed, but errno usually still tells. */
    int earlier = errno;
    if (fflush(output->stream))
        return cannot_write(output, errno);
    if (ferror(output->stream))
        return cannot_write(output, earlier ? earlier : EIO);
    if (!output->temporary)
        return NULL;
    if (fsync(fileno(output->stream)) || rename(output->temporary, output->target))
        return cannot_write(output, errno);
    free(TAKE(output->temporary));
    return NULL;
}

void output_close(struct output *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    free(output->name);
    free(output->target);
    free(output->temporary);
    *output = (struct output){0};
}

struct error *output_check(const char *path)
{
    struct stat status;
    if (path && !stat(path, &status) && S_ISFIFO(status.st_mode))
        return NULL; /* opening and closing a pipe would end its reader */
    SCOPED(output_close) struct output output = {0};
    return output_open(&output, path);
}
