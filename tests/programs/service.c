/* A stand-in for a service: it makes indirect calls for as many milliseconds of CPU time as its
 * first argument says, or for ever. A second argument first does one of these:
 *     huge     moves its code onto an anonymous huge page
 *     private  makes the process undumpable
 *     pid=N    goes on as a child with that pid
 * -DHANDLER=name names the hot function, and so makes another build. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef HANDLER
#define HANDLER handle_request
#endif

enum { HUGE_PAGE = 2 << 20, PAGE = 4096 };

extern char _init[], etext[];
static volatile unsigned result;

__attribute__((noinline)) unsigned HANDLER(unsigned value)
{
    for (int i = 0; i < 4; i++)
        value = value & 1 ? 3 * value + 1 : value / 2;
    return value;
}

static unsigned (*volatile handler)(unsigned) = HANDLER;

/* Link with -z max-page-size=0x200000 -z separate-code, so that the code has 2 MiB to itself. */
static void move_code_to_huge_page(void)
{
    char *code = (char *)((uintptr_t)_init & -(uintptr_t)HUGE_PAGE);
    char *room = mmap(NULL, (size_t)2 * HUGE_PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *copy = (char *)(((uintptr_t)room + HUGE_PAGE - 1) & -(uintptr_t)HUGE_PAGE);
    madvise(copy, HUGE_PAGE, MADV_HUGEPAGE);
    memcpy(copy, code, (size_t)(etext - code + PAGE - 1) & -(size_t)PAGE);
    if (mprotect(copy, HUGE_PAGE, PROT_READ | PROT_EXEC) ||
        mremap(copy, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) != code)
        abort();
}

static void go_on_as(pid_t pid)
{
    struct clone_args child = {
        .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
    if (syscall(SYS_clone3, &child, sizeof child))
        exit(wait(NULL) < 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

int main(int count, char **arguments)
{
    long milliseconds = count > 1 ? atol(arguments[1]) : 0;
    if (count > 2 && !strcmp(arguments[2], "huge"))
        move_code_to_huge_page();
    if (count > 2 && !strcmp(arguments[2], "private"))
        prctl(PR_SET_DUMPABLE, 0);
    if (count > 2 && !strncmp(arguments[2], "pid=", 4))
        go_on_as(atoi(arguments[2] + 4));
    while (!milliseconds || clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
        for (unsigned i = 0; i < 100000; i++)
            result += handler(i);
    return 0;
}
