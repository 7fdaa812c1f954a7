/* Does exactly the same work in every round, so that one round, single-stepped, is the truth about
 * all. Prints the addresses of the function that starts a round and of the signal handler.
 * usage: periodic [threads | signals] */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { WORDS = 24 };

static _Thread_local unsigned state;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_ulong total;

static unsigned next_number(void)
{
    return state = state * 1103515245 + 12345;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static int by_length(const void *a, const void *b)
{
    return (int)strlen(a) - (int)strlen(b);
}

static __attribute__((noinline)) void round_of_work(void)
{
    static char words[WORDS][80];
    state = 1;
    for (int i = 0; i < WORDS; i++) {
        memset(words[i], 0, sizeof *words);
        snprintf(words[i], sizeof *words, "%*x", (int)(next_number() >> 26), next_number());
    }
    qsort(words, WORDS, sizeof *words, by_length);
    struct timespec precise;
    struct timeval coarse;
    if (clock_gettime(CLOCK_MONOTONIC, &precise) || gettimeofday(&coarse, NULL))
        abort();
    qsort(words, WORDS, sizeof *words, by_text);
    for (int i = 0; i < WORDS; i++) {
        double real = (double)(next_number() >> 20) / 7;
        pthread_mutex_lock(&lock);
        char *copy = strdup(words[i]);
        if (strchr(copy, 'a') || floor(real * 1.5) > 400)
            total += strtoul(copy, NULL, 16) % 10;
        free(copy);
        pthread_mutex_unlock(&lock);
    }
}

static void *sleep_forever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void ignore_signal(int signal)
{
    (void)signal;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    if (count > 1 && !strcmp(arguments[1], "threads"))
        pthread_create(&thread, NULL, sleep_forever, NULL);
    if (count > 1 && !strcmp(arguments[1], "signals"))
        signal(SIGUSR1, ignore_signal);
    for (int i = 0; i < 20; i++)
        round_of_work();
    printf("%p %p\n", (void *)round_of_work, (void *)ignore_signal);
    fflush(stdout);
    for (;;)
        round_of_work();
}
