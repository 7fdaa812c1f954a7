#include "tests/unit/check.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/spawn.h"

static int exit_status_of(pid_t child)
{
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

TEST(a_child_has_only_the_descriptors_that_it_is_given)
{
    int fds[4];
    for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
        fds[i] = open("/dev/null", O_RDONLY);
    pid_t child = spawn_fork("test", (int[]){fds[2], -1, fds[0]}, 3);
    if (!child) {
        int open_ones = 0;
        for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
            open_ones |= (fcntl(fds[i], F_GETFD) >= 0) << i;
        _exit(open_ones);
    }
    assert_int_equal(exit_status_of(child), 1 << 0 | 1 << 2);
}

static bool is_denied(long result)
{
    return result < 0 && errno == EPERM;
}

/* Returns the number of the first thing that is not as it should be, or 0. */
static int try_forbidden_calls(void)
{
    const bool as_expected[] = {
        is_denied(open("/dev/null", O_RDONLY)),
        is_denied(socket(AF_UNIX, SOCK_STREAM, 0)),
        is_denied(syscall(SYS_execve, "/bin/false", NULL, NULL)),
        is_denied(kill(getpid(), SIGCONT)),
        is_denied(syscall(SYS_bpf, BPF_MAP_CREATE, NULL, 0)),
        !kill(getpid(), 0),
    };
    for (size_t i = 0; i < ARRAY_SIZE(as_expected); i++)
        if (!as_expected[i])
            return (int)i + 1;
    return 0;
}

TEST(a_confined_child_opens_starts_and_signals_nothing)
{
    pid_t child = spawn_fork("test", NULL, 0);
    if (!child)
        _exit(spawn_confine(1 << 30) ? 100 : try_forbidden_calls());
    assert_int_equal(exit_status_of(child), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_has_only_the_descriptors_that_it_is_given),
        cmocka_unit_test(a_confined_child_opens_starts_and_signals_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
