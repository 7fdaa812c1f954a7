#include "optimize/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/invoker.h"
#include "base/number.h"
#include "collect/session.h"

enum { EXIT_NOT_RUN = 127, GRACE_MS = 2000 };

void runner_start(void)
{
    block_ending_signals();
}

/* A file on standard input is read anew by each command. A pipe or a terminal cannot be. */
static bool redirect(int output)
{
    bool rewinds = !isatty(STDIN_FILENO) && !lseek(STDIN_FILENO, 0, SEEK_SET);
    int input = rewinds ? STDIN_FILENO : open("/dev/null", O_RDONLY | O_CLOEXEC);
    return input >= 0 && dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
           dup2(output, STDERR_FILENO) >= 0;
}

static _Noreturn void be_command(const struct run_request *request, int output)
{
    sigset_t none;
    sigemptyset(&none);
    struct error *error = invoker_return_to_root();
    if (!error && !request->keeps_root)
        error = invoker_become(true);
    for (char *const *variable = request->variables; variable && *variable; variable++)
        putenv(*variable);
    if (!error && !setpgid(0, 0) && redirect(output) && !sigprocmask(SIG_SETMASK, &none, NULL))
        execvp(request->arguments[0], request->arguments);
    dprintf(output, "cannot run %s: %s\n", request->arguments[0],
            error ? error->message : strerror(errno));
    _exit(EXIT_NOT_RUN);
}

/* 0 once the process has exited, or else why the wait has ended. */
static int await(int pidfd, int signals, uint64_t timeout_ns)
{
    struct pollfd waits[] = {{signals, POLLIN}, {pidfd, POLLIN}};
    int timeout_ms = timeout_ns ? (int)MIN(timeout_ns / MILLISECOND, INT32_MAX) : -1, ready;
    while ((ready = poll(waits, ARRAY_SIZE(waits), timeout_ms)) < 0 && errno == EINTR)
        continue;
    struct signalfd_siginfo signal;
    if (waits[0].revents && read(signals, &signal, sizeof signal) > 0)
        return EINTR;
    return ready > 0 ? 0 : ETIMEDOUT;
}

/* make removes its half-written target if it is asked before it is forced. */
static void end_group(pid_t leader, int pidfd)
{
    setpgid(leader, leader); /* in case it has not come that far */
    kill(-leader, SIGTERM);
    poll(&(struct pollfd){pidfd, POLLIN}, 1, GRACE_MS);
    kill(-leader, SIGKILL);
}

static struct error *outcome(int code, int status)
{
    struct error *error =
        code == EINTR         ? error_new("was interrupted")
        : code                ? error_new("ran out of time")
        : WIFSIGNALED(status) ? error_new("was killed (%s)", strsignal(WTERMSIG(status)))
        : WEXITSTATUS(status) ? error_new("exited with status %d", WEXITSTATUS(status))
                              : NULL;
    if (error)
        error->code = code;
    return error;
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

struct error *run_program(const struct run_request *request, struct run_times *times)
{
    const char *log = request->log ? request->log : "/dev/null";
    auto_close int output = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (output < 0)
        return error_system(errno, "could not write %s", log);
    sigset_t ending = ending_signals();
    auto_close int signals = signalfd(-1, &ending, SFD_CLOEXEC);
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    pid_t pid = signals < 0 ? -1 : fork();
    if (!pid)
        be_command(request, output);
    if (pid < 0)
        return error_system(errno, "could not be started");
    auto_close int pidfd = pidfd_open(pid, 0);
    int code = await(pidfd, signals, request->timeout_ns), status = 0;
    if (code)
        end_group(pid, pidfd);
    struct rusage usage = {0};
    while (wait4(pid, &status, 0, &usage) < 0 && errno == EINTR)
        continue;
    if (times)
        *times = (struct run_times){timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime),
                                    clock_ns(CLOCK_MONOTONIC) - began_ns};
    return outcome(code, status);
}

struct error *run_shell(const char *line, struct run_request request, struct run_times *times)
{
    char *const arguments[] = {"/bin/sh", "-c", (char *)line, NULL};
    request.arguments = arguments;
    return run_program(&request, times);
}
