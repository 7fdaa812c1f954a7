#include "base/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/memory.h"

char *descriptor_link(int fd)
{
    return string_format("/proc/self/fd/%d", fd);
}

int open_regular_file(const char *path)
{
    auto_close int handle = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status))
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = ENOEXEC;
        return -1;
    }
    auto_free char *link = descriptor_link(handle);
    int fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT)
        errno = ENOSYS;
    return fd;
}
