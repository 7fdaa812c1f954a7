#include "collect/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/proc.h"
#include "base/regular_file.h"
#include "elf/kernel.h"

static int open_through(pid_t thread, const struct file_request *request)
{
    auto_free char *link = request->is_executable
                               ? string_format("/proc/%d/exe", thread)
                               : string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread,
                                               request->start, request->end);
    return open_regular_file(link);
}

/* A module that is loaded again gets a folder with another inode. */
static int open_module_notes(uint64_t inode, char **path)
{
    SCOPED(closedir_guard) DIR *modules = opendir("/sys/module");
    for (const struct dirent *entry; modules && (entry = readdir(modules));) {
        if (entry->d_ino != inode)
            continue;
        struct stat status;
        auto_free char *name = string_format("/sys/module/%s", entry->d_name);
        auto_close int folder = open(name, O_PATH | O_CLOEXEC);
        if (folder < 0 || fstat(folder, &status) || status.st_ino != inode)
            continue;
        *path = string_format(KERNEL_FOLDER "%s.ko", entry->d_name);
        return openat(folder, "notes/.note.gnu.build-id", O_RDONLY | O_CLOEXEC);
    }
    return -1;
}

static int open_kernel_notes(uint64_t inode, char **path)
{
    if (inode)
        return open_module_notes(inode, path);
    *path = string_copy(VMLINUX_PATH);
    return open(VMLINUX_NOTES, O_RDONLY | O_CLOEXEC);
}

int open_requested_file(const struct file_request *request, char **path)
{
    if (request->key.device == KERNEL_DEVICE)
        return open_kernel_notes(request->key.inode, path);
    auto_close int fd = open_through((pid_t)request->pid, request);
    if (fd < 0)
        fd = open_through(proc_live_thread((pid_t)request->pid), request);
    if (fd < 0)
        return -1;
    auto_free char *link = descriptor_link(fd);
    *path = read_file_link(link);
    return *path ? take_fd(&fd) : -1;
}
