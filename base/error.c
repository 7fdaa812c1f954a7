#include "base/error.h"

#include <errno.h>
#include <string.h>

#undef error_cure
#undef error_prefix

static const struct {
    int code;
    const char *cure;
} common_cures[] = {
    {ENOENT, "Check the path."},
    {ENOTDIR, "Check the path."},
    {EISDIR, "Name a file, not a folder."},
    {EACCES, "Check the permissions, or run as a user who has them."},
    {EROFS, "Choose a place that can be written."},
    {ENOSPC, "Free some space, or write to another file system."},
    {EDQUOT, "Free some space, or write to another file system."},
    {EFBIG, "Raise the limit on file size (ulimit -f)."},
    {EMFILE, "Raise the limit on open files (ulimit -n)."},
};

struct error *error_new(const char *format, ...)
{
    struct error *error = NEW(struct error);
    error->message = FORMATTED(format);
    return error;
}

struct error *error_system(int code, const char *format, ...)
{
    auto_free char *subject = FORMATTED(format);
    struct error *error = error_new("%s: %s", subject, strerror(code));
    error->code = code;
    for (size_t i = 0; i < ARRAY_SIZE(common_cures); i++)
        if (common_cures[i].code == code)
            error->cure = string_copy(common_cures[i].cure);
    return error;
}

struct error *error_cure(struct error *error, const char *format, ...)
{
    if (error) {
        auto_free char *old = error->cure;
        error->cure = FORMATTED(format);
    }
    return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
    if (error) {
        auto_free char *prefix = FORMATTED(format);
        auto_free char *old = error->message;
        error->message = string_format("%s: %s", prefix, old);
    }
    return error;
}

void error_free(struct error *error)
{
    if (!error)
        return;
    free(error->message);
    free(error->cure);
    free(error);
}
