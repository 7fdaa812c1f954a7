#include "daemon/process.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"

enum { START_TIME_FIELD = 22 };

/* The whole of a file of /proc, and who owns it; or NULL. */
static char *read_proc(const char *path, uid_t *owner)
{
    auto_fclose FILE *stream = fopen(path, "re");
    auto_free char *text = NULL;
    struct stat status;
    if (!stream || getdelim(&text, &(size_t){0}, '\0', stream) < 0 ||
        fstat(fileno(stream), &status))
        return NULL;
    *owner = status.st_uid;
    return TAKE(text);
}

/* The first `count` numbers after `key`. */
static bool numbers_after(const char *text, const char *key, long long *numbers, size_t count)
{
    char *next = text ? strstr(text, key) : NULL;
    if (!next)
        return false;
    next += strlen(key);
    for (size_t i = 0; i < count; i++)
        numbers[i] = strtoll(next, &next, 10);
    return true;
}

static bool read_start_ticks(long long pid, uint64_t *ticks)
{
    auto_free char *path = string_format("/proc/%lld/stat", pid);
    auto_free char *text = read_proc(path, &(uid_t){0});
    const char *next = text ? strrchr(text, ')') : NULL; /* the end of field 2, the name */
    for (int field = 2; next && field < START_TIME_FIELD; field++)
        next = strchr(next + 1, ' ');
    if (next)
        *ticks = strtoull(next, NULL, 10);
    return next;
}

/* The kernel gives the files of a process that is not dumpable to root. */
static bool read_owner(long long pid, struct process *process)
{
    auto_free char *path = string_format("/proc/%lld/status", pid);
    uid_t owner = 0;
    auto_free char *text = read_proc(path, &owner);
    long long uids[3], gids[3]; /* real, effective and saved */
    if (!numbers_after(text, "\nUid:", uids, 3) || !numbers_after(text, "\nGid:", gids, 3))
        return false;
    process->uid = (uid_t)uids[0];
    process->secret = owner != uids[0] || uids[1] != uids[0] || uids[2] != uids[0] ||
                      gids[1] != gids[0] || gids[2] != gids[0];
    return true;
}

bool pidfd_has_ended(int pidfd)
{
    return poll(&(struct pollfd){pidfd, POLLIN}, 1, 0) > 0;
}

struct error *process_inspect(int pidfd, struct process *process)
{
    auto_free char *path = string_format("/proc/self/fdinfo/%d", pidfd);
    auto_free char *text = read_proc(path, &(uid_t){0});
    long long pid = 0;
    if (!numbers_after(text, "\nPid:", &pid, 1))
        return error_cure(error_new("the descriptor is not a pidfd"), "Use pidfd_open.");
    if (!pid)
        return error_cure(error_new("the process is outside the daemon's pid namespace"),
                          "Run the daemon in the host's pid namespace.");
    struct process found = {.id.pid = (uint64_t)pid};
    bool read = read_start_ticks(pid, &found.id.start_ticks) && read_owner(pid, &found);
    if (pidfd_has_ended(pidfd))
        return error_cure(error_new("the process has ended"),
                          "Its counts remain: ask for them with --binary or --service.");
    if (!read)
        return error_cure(error_new("the daemon cannot read the process's files in /proc"),
                          "Give the daemon CAP_SYS_PTRACE.");
    *process = found;
    return NULL;
}

uint64_t clock_ticks_of(uint64_t nanoseconds)
{
    return nanoseconds / (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}
