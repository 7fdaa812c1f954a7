#include "collect/mapped_file.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/regular_file.h"

int open_requested_file(const struct file_request *request, char **path)
{
    auto_free char *link = request->is_executable
                               ? string_format("/proc/%" PRIu32 "/exe", request->pid)
                               : string_format("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64,
                                               request->pid, request->start, request->end);
    auto_close int fd = open_regular_file(link);
    if (fd < 0)
        return -1;
    auto_free char *own_link = descriptor_link(fd);
    char name[PATH_MAX] = {0};
    struct stat status;
    if (fstat(fd, &status) || readlink(own_link, name, sizeof name - 1) < 0)
        return -1;
    static const char deleted[] = " (deleted)";
    char *suffix = name + MAX(strlen(name), strlen(deleted)) - strlen(deleted);
    if (!status.st_nlink && !strcmp(suffix, deleted))
        *suffix = '\0';
    *path = string_copy(name);
    return take_fd(&fd);
}
