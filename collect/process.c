#include "collect/process.h"

#include <errno.h>

#include "base/regular_file.h"
#include "collect/mapped_file.h"

struct error *process_open(pid_t pid, int *pidfd)
{
    int fd = pidfd_open(pid, 0);
    if (fd < 0 && errno == ESRCH)
        return error_cure(error_system(ESRCH, "process %d", pid),
                          "Check the number. For a short command, use 'sprofd record'.");
    if (fd < 0 && (errno == EINVAL || errno == ENOENT))
        return error_cure(error_new("%d is a thread, not a process", pid),
                          "Give the Tgid that /proc/%d/status shows.", pid);
    if (fd < 0)
        return error_system(errno, "process %d", pid);
    *pidfd = fd;
    return NULL;
}

struct error *process_executable(pid_t pid, struct elf_file **executable)
{
    auto_free char *path = NULL;
    auto_close int fd = open_requested_file(
        &(struct file_request){.pid = (uint32_t)pid, .is_executable = true}, &path);
    if (fd >= 0)
        return elf_file_from_fd(fd, path, executable);
    if (errno == ENOENT || errno == ESRCH)
        return error_cure(error_new("process %d has exited, or is a kernel thread", pid),
                          "Name a running program. For a short command, use 'sprofd record'.");
    return error_cure(error_system(errno, "cannot open the executable of process %d", pid),
                      "Run this with sudo.");
}

void process_for_each_file(pid_t pid,
                           void (*visit)(void *context, const struct elf_file *file,
                                         bool is_executable),
                           void *context)
{
    pid_t thread = proc_live_thread(pid);
    auto_free char *link = string_format("/proc/%d/exe", thread);
    auto_free char *executable = read_file_link(link);
    auto_free char *maps = proc_read(thread, "maps", NULL);
    char *rest = maps;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *rights = strchr(line, ' '), *path = strchr(line, '/');
        if (!rights || !path || strncmp(rights, " r-x", 4) != 0)
            continue;
        auto_free char *inside = string_format("/proc/%d/root%s", thread, path);
        auto_close int fd = open_regular_file(inside);
        SCOPED(elf_file_free_guard) struct elf_file *file = NULL;
        auto_error struct error *error = fd < 0 ? NULL : elf_file_from_fd(fd, path, &file);
        if (file)
            visit(context, file, executable && !strcmp(path, executable));
    }
}
