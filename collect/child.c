#include "collect/child.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/invoker.h"

enum { EXIT_NOT_RUN = 127 };

/* A byte through the gate releases the child; an errno value comes back if the exec fails. */
static _Noreturn void run_child(int gate, char **command)
{
    char go = 0;
    if (read(gate, &go, 1) != 1)
        _exit(EXIT_NOT_RUN);
    auto_error struct error *error = invoker_become(true);
    int code = error ? EPERM : (execvp(command[0], command), errno);
    send(gate, &code, sizeof code, MSG_NOSIGNAL);
    _exit(EXIT_NOT_RUN);
}

struct error *child_fork(struct child *child, char **command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return error_system(errno, "cannot start %s", command[0]);
    auto_close int ours = ends[0], theirs = ends[1];
    pid_t pid = fork();
    if (!pid) {
        close(ours);
        run_child(theirs, command);
    }
    if (pid > 0)
        *child = (struct child){pid, pidfd_open(pid, 0), take_fd(&ours), command[0]};
    return pid < 0 || child->pidfd < 0 ? error_system(errno, "cannot start %s", command[0]) : NULL;
}

struct error *child_release(struct child *child)
{
    auto_close int gate = take_fd(&child->gate);
    int code = 0;
    if (send(gate, "", 1, MSG_NOSIGNAL) < 0 || read(gate, &code, sizeof code) < 0)
        code = errno;
    child->is_running = !code;
    if (code == ENOENT && !strchr(child->name, '/'))
        return error_cure(error_new("cannot run %s: no such command", child->name),
                          "Give its path, such as ./%s. sudo has a PATH of its own.", child->name);
    return code ? error_system(code, "cannot run %s", child->name) : NULL;
}

int child_finish(struct child *child)
{
    if (!child->pid)
        return EXIT_SUCCESS;
    close_guard(&child->gate);
    close_guard(&child->pidfd);
    int status = 0;
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    *child = (struct child){0};
    return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

struct elf_file *open_command_file(const char *name)
{
    auto_free char *path = find_command(name);
    struct elf_file *file = NULL;
    if (path)
        error_free(elf_file_open(path, &file));
    return file;
}
