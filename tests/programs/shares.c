/* One indirect call that goes 80 : 40 : 20 to three equally cheap functions, in a shuffled order.
 * usage: shares ROUNDS [threads | fork | exec | sleep | late-thread] */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TARGET(name, factor)                                                                       \
    __attribute__((noinline)) unsigned name(unsigned x)                                            \
    {                                                                                              \
        return x * (factor) + 1;                                                                   \
    }

TARGET(most, 11)
TARGET(some, 13)
TARGET(least, 19)

enum { CALLS = 140 };

static unsigned (*volatile order[CALLS])(unsigned);
static long rounds;

__attribute__((noinline)) void *dispatch(void *unused)
{
    unsigned x = 1;
    for (long round = 0; round < rounds; round++)
        for (int i = 0; i < CALLS; i++)
            x = order[i](x);
    printf("%u\n", x);
    return unused;
}

int main(int count, char **arguments)
{
    const char *mode = count > 2 ? arguments[2] : "";
    rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    for (int i = 0; i < CALLS; i++)
        order[i * 53 % CALLS] = i < 80 ? most : i < 120 ? some : least;
    pthread_t thread;
    if (!strcmp(mode, "sleep"))
        pause();
    if (!strcmp(mode, "late-thread"))
        sleep(1);
    if (strstr(mode, "thread"))
        return pthread_create(&thread, NULL, dispatch, NULL) || pthread_join(thread, NULL);
    if (!strcmp(mode, "exec"))
        return execl(arguments[0], arguments[0], arguments[1], NULL);
    if (!strcmp(mode, "fork") && fork())
        return wait(NULL) < 0;
    dispatch(NULL);
    return 0;
}
