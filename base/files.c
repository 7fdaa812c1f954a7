#include "base/files.h"

#include <errno.h>
#include <sys/stat.h>

bool make_parents(const char *path, mode_t mode)
{
    auto_free char *copy = string_copy(path);
    for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(copy, mode) && errno != EEXIST)
            return false;
    }
    return true;
}

bool read_start(int fd, uint64_t size, struct buffer *bytes)
{
    bytes->count = 0;
    vector_reserve(bytes, size);
    for (ssize_t got = 1; got && bytes->count < size; bytes->count += (size_t)got)
        if ((got = read(fd, bytes->items + bytes->count, size - bytes->count)) < 0)
            return false;
    return true;
}

char *find_command(const char *name)
{
    if (strchr(name, '/'))
        return access(name, X_OK) ? NULL : string_copy(name);
    for (const char *next = getenv("PATH"); next && *next;) {
        int length = (int)strcspn(next, ":");
        auto_free char *path =
            length ? string_format("%.*s/%s", length, next, name) : string_copy(name);
        if (!access(path, X_OK))
            return TAKE(path);
        next += length + (next[length] == ':');
    }
    return NULL;
}

char *find_llvm_command(const char *name, unsigned oldest)
{
    enum { NEWEST = 40 };
    for (unsigned version = NEWEST; version >= oldest; version--) {
        auto_free char *versioned = string_format("%s-%u", name, version);
        auto_free char *path = find_command(versioned);
        if (path)
            return TAKE(versioned);
    }
    auto_free char *path = find_command(name);
    return path ? string_copy(name) : NULL;
}
