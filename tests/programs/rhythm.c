/* Work that a timer could get wrong.
 * usage: rhythm clock PERIOD_NS    two like functions take turns, each for half of every period
 *        rhythm spin               as much time goes to a spin-wait as to work */
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SECOND = 1000000000 };

volatile long sink;

#define LOOP(name, step)                                                                           \
    __attribute__((noinline)) void name(void)                                                      \
    {                                                                                              \
        for (int i = 0; i < 3000; i++)                                                             \
            (step);                                                                                \
    }

LOOP(early, sink += 1)
LOOP(late, sink += 2)
LOOP(spin_wait, __builtin_ia32_pause())

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

int main(int count, char **arguments)
{
    int spins = count > 1 && !strcmp(arguments[1], "spin");
    long period_ns = count > 2 ? strtol(arguments[2], NULL, 10) : SECOND / 100;
    for (long start = now_ns(), now = start; now - start < SECOND; now = now_ns()) {
        if (now % period_ns < period_ns / 2)
            early();
        else if (spins)
            spin_wait();
        else
            late();
    }
    return 0;
}
