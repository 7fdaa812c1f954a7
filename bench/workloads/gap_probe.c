/* Measures how much time interrupts take from it: it repeats a short, even piece of work and adds
 * up by how much the clock jumps between pieces. That resolves a load far below the noise of a
 * timed run. With an argument, it lists each gap in which no other task ran, and reads more
 * memory, which makes a tick of run-ahead longer. */
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/clock.h"

enum {
    PIECES = 4500000,
    STEPS_PER_PIECE = 600,
    WORDS = 2048,
    SHORTEST_INTERRUPT_NS = 1000,
    LONGEST_INTERRUPT_NS = 250000, /* A longer gap is another task's turn. */
};

static volatile uint64_t sink, words[WORDS];

static void list_gap(uint64_t start_ns, uint64_t gap_ns)
{
    static long switches;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (usage.ru_nivcsw == switches)
        printf("gap %llu %llu\n", (unsigned long long)start_ns, (unsigned long long)gap_ns);
    switches = usage.ru_nivcsw;
}

int main(int count, char **arguments)
{
    (void)arguments;
    static char listing[4 << 20]; /* so that nothing is written before the end */
    setvbuf(stdout, listing, _IOFBF, sizeof listing);
    size_t stride = count > 1 ? 8 : 0;
    uint64_t quickest_ns = UINT64_MAX, lost_ns = 0, before = clock_ns(CLOCK_MONOTONIC);
    for (int piece = 0; piece < PIECES; piece++) {
        for (size_t step = 0; step < STEPS_PER_PIECE; step++)
            sink = sink * 5 + words[step * stride % WORDS];
        uint64_t after = clock_ns(CLOCK_MONOTONIC), piece_ns = after - before;
        if (piece_ns < quickest_ns)
            quickest_ns = piece_ns;
        uint64_t gap_ns = piece_ns - quickest_ns;
        if (gap_ns > SHORTEST_INTERRUPT_NS && gap_ns < LONGEST_INTERRUPT_NS)
            lost_ns += gap_ns;
        if (count > 1 && gap_ns > SHORTEST_INTERRUPT_NS) {
            list_gap(before, gap_ns);
            after = clock_ns(CLOCK_MONOTONIC);
        }
        before = after;
    }
    printf("lost_ns %llu\n", (unsigned long long)lost_ns);
}
