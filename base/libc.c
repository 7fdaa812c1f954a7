#include "base/libc.h"

#if !__GLIBC_PREREQ(2, 36)
#include <errno.h>
#include <sys/random.h>
#include <sys/syscall.h>

void arc4random_buf(void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(getrandom((char *)bytes + done, size - done, 0));
        if (got < 0)
            abort(); /* as glibc does: callers cannot be told */
        done += (size_t)got;
    }
}

uint32_t arc4random(void)
{
    uint32_t value = 0;
    arc4random_buf(&value, sizeof value);
    return value;
}

uint32_t arc4random_uniform(uint32_t bound)
{
    uint64_t value = 0; /* so wide that the remainder has no bias to speak of */
    arc4random_buf(&value, sizeof value);
    return bound ? (uint32_t)(value % bound) : 0;
}

int close_range(unsigned first, unsigned last, int flags)
{
    return (int)syscall(__NR_close_range, first, last, flags);
}

int pidfd_open(pid_t pid, unsigned flags)
{
    return (int)syscall(__NR_pidfd_open, pid, flags);
}

int pidfd_send_signal(int pidfd, int number, siginfo_t *info, unsigned flags)
{
    return (int)syscall(__NR_pidfd_send_signal, pidfd, number, info, flags);
}
#endif
