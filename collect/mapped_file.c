#include "collect/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/number.h"

int open_requested_file(const struct file_request *request, char **path)
{
    auto_free char *link = request->is_executable
                               ? string_format("/proc/%" PRIu32 "/exe", request->pid)
                               : string_format("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64,
                                               request->pid, request->start, request->end);
    /* Opening a device can have effects, so first see what it is. */
    auto_close int handle = open(link, O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status))
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = ENOEXEC;
        return -1;
    }
    auto_free char *own_link = string_format("/proc/self/fd/%d", handle);
    char name[PATH_MAX] = {0};
    int fd = readlink(own_link, name, sizeof name - 1) < 0
                 ? -1
                 : open(own_link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -1;
    static const char deleted[] = " (deleted)";
    char *suffix = name + MAX(strlen(name), strlen(deleted)) - strlen(deleted);
    if (!status.st_nlink && !strcmp(suffix, deleted))
        *suffix = '\0';
    *path = string_copy(name);
    return fd;
}
