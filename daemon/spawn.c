#include "daemon/spawn.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* Only a build with LeakSanitizer has it. */
extern void __lsan_do_leak_check(void) __attribute__((weak));

static void close_all_but(const int *keep, size_t keep_count)
{
    for (int first = STDERR_FILENO + 1;;) {
        int next_kept = INT_MAX;
        for (size_t i = 0; i < keep_count; i++)
            if (keep[i] >= first && keep[i] < next_kept)
                next_kept = keep[i];
        if (next_kept > first)
            close_range((unsigned)first, (unsigned)next_kept - 1, 0);
        if (next_kept == INT_MAX)
            return;
        first = next_kept + 1;
    }
}

static void end_with(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
}

pid_t spawn_fork(const char *name, const int *keep, size_t keep_count)
{
    pid_t parent = getpid(), child = fork();
    if (child)
        return child;
    end_with(parent);
    prctl(PR_SET_NAME, name);
    close_all_but(keep, keep_count);
    return 0;
}

void spawn_exit(int status)
{
    /* The check traces the process, which a confined one cannot allow. */
    if (__lsan_do_leak_check && !prctl(PR_SET_DUMPABLE, 1))
        __lsan_do_leak_check();
    _exit(status);
}

void spawn_limit_life(unsigned seconds)
{
    signal(SIGALRM, SIG_DFL);
    alarm(seconds);
}

static struct error *drop_privileges(uid_t uid, gid_t gid, bool keeps_bpf)
{
    pid_t parent = getppid();
    prctl(PR_SET_KEEPCAPS, keeps_bpf);
    /* A container may withhold the right to change users, or have no other user. */
    if (!geteuid() && (setgroups(0, NULL) || setgid(gid) || setuid(uid)) && errno != EPERM &&
        errno != EINVAL)
        return error_system(errno, "cannot become user %u", uid);
    cap_t kept = cap_from_text(keeps_bpf ? "cap_bpf=ep" : "=");
    int failed =
        cap_set_proc(kept) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_DUMPABLE, 0);
    int code = errno;
    cap_free(kept);
    end_with(parent); /* changing users has cleared it */
    return failed ? error_system(code, "cannot give up privileges") : NULL;
}

struct error *spawn_drop_privileges(uid_t uid, gid_t gid)
{
    return drop_privileges(uid, gid, false);
}

/* Before Linux 5.19, kernel.unprivileged_bpf_disabled also covers descriptors that one has. */
static bool bpf_needs_capability(int map_fd)
{
    cap_t own = cap_get_proc(), without = cap_dup(own);
    cap_clear_flag(without, CAP_EFFECTIVE);
    struct bpf_map_info info = {0};
    bool needs = !cap_set_proc(without) &&
                 bpf_obj_get_info_by_fd(map_fd, &info, &(uint32_t){sizeof info}) == -EPERM;
    cap_set_proc(own);
    cap_free(own);
    cap_free(without);
    return needs;
}

struct error *spawn_drop_privileges_but_bpf(uid_t uid, gid_t gid, int map_fd)
{
    if (!bpf_needs_capability(map_fd))
        return drop_privileges(uid, gid, false);
    return error_cure(
        error_prefix(drop_privileges(uid, gid, true), "on this kernel, the worker needs CAP_BPF"),
        "Give the daemon CAP_BPF.");
}

static const int harmless_calls[] = {
    SCMP_SYS(read),          SCMP_SYS(pread64),         SCMP_SYS(write),
    SCMP_SYS(pwrite64),      SCMP_SYS(lseek),           SCMP_SYS(close),
    SCMP_SYS(fcntl),         SCMP_SYS(fstat),           SCMP_SYS(newfstatat),
    SCMP_SYS(statx),         SCMP_SYS(fstatfs),         SCMP_SYS(memfd_create),
    SCMP_SYS(sendmsg),       SCMP_SYS(sendto),          SCMP_SYS(recvmsg),
    SCMP_SYS(poll),          SCMP_SYS(ppoll),           SCMP_SYS(epoll_create1),
    SCMP_SYS(epoll_ctl),     SCMP_SYS(epoll_wait),      SCMP_SYS(epoll_pwait),
    SCMP_SYS(epoll_pwait2),  SCMP_SYS(timerfd_create),  SCMP_SYS(timerfd_settime),
    SCMP_SYS(clock_gettime), SCMP_SYS(clock_nanosleep), SCMP_SYS(mmap),
    SCMP_SYS(munmap),        SCMP_SYS(mremap),          SCMP_SYS(madvise),
    SCMP_SYS(brk),           SCMP_SYS(futex),           SCMP_SYS(membarrier),
    SCMP_SYS(getpid),        SCMP_SYS(gettid),          SCMP_SYS(getrandom),
    SCMP_SYS(sched_yield),   SCMP_SYS(sysinfo),         SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn),  SCMP_SYS(sigaltstack),     SCMP_SYS(restart_syscall),
    SCMP_SYS(exit_group),
};

/* These act only on descriptors that the process has. */
static const enum bpf_cmd bpf_commands[] = {
    BPF_MAP_LOOKUP_ELEM,  BPF_MAP_UPDATE_ELEM, BPF_MAP_DELETE_ELEM,
    BPF_MAP_GET_NEXT_KEY, BPF_PROG_TEST_RUN,   BPF_OBJ_GET_INFO_BY_FD,
};

struct error *spawn_confine(uint64_t memory_bytes)
{
    if (!__lsan_do_leak_check) /* the sanitizers reserve terabytes */
        setrlimit(RLIMIT_DATA, &(struct rlimit){memory_bytes, memory_bytes});
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    /* Signal 0 only asks whether a process exists. */
    int result =
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(kill), 1, SCMP_A1(SCMP_CMP_EQ, 0));
    for (size_t i = 0; !result && i < ARRAY_SIZE(bpf_commands); i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(bpf), 1,
                                  SCMP_A0(SCMP_CMP_EQ, bpf_commands[i]));
    for (size_t i = 0; !result && i < ARRAY_SIZE(harmless_calls); i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, harmless_calls[i], 0);
    if (!result)
        result = seccomp_load(filter);
    seccomp_release(filter);
    return result ? error_cure(error_system(-result, "cannot confine the worker"),
                               "Use a kernel with CONFIG_SECCOMP_FILTER.")
                  : NULL;
}

char *spawn_ending(int status)
{
    return WIFSIGNALED(status) ? string_format("was killed by signal %d", WTERMSIG(status))
                               : string_format("ended with status %d", WEXITSTATUS(status));
}
