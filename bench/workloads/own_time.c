/* Linked into a program, prints its own CPU time as it exits: no recorder's time can mix in. */
#include <stdio.h>
#include <time.h>

static clock_t started;

__attribute__((constructor)) static void note_start(void)
{
    started = clock();
}

__attribute__((destructor)) static void print_time(void)
{
    fflush(stdout);
    fprintf(stderr, "own_ns %.0f\n", (double)(clock() - started) * 1e9 / CLOCKS_PER_SEC);
}
