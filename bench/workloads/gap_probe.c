/* Measures how much time interrupts take from it: it repeats a short, even piece of work and adds
 * up by how much the clock jumps between pieces. That resolves a load far below the noise of a
 * timed run. */
#include <stdint.h>
#include <stdio.h>

#include "base/clock.h"

enum {
    PIECES = 4500000,
    STEPS_PER_PIECE = 600,
    SHORTEST_INTERRUPT_NS = 1000,
    LONGEST_INTERRUPT_NS = 250000, /* A longer gap is another task's turn. */
};

static volatile uint64_t sink;

int main(void)
{
    uint64_t quickest_ns = UINT64_MAX, lost_ns = 0, before = clock_ns(CLOCK_MONOTONIC);
    for (int piece = 0; piece < PIECES; piece++) {
        for (int step = 0; step < STEPS_PER_PIECE; step++)
            sink = sink * 5 + 1;
        uint64_t after = clock_ns(CLOCK_MONOTONIC), piece_ns = after - before;
        if (piece_ns < quickest_ns)
            quickest_ns = piece_ns;
        uint64_t gap_ns = piece_ns - quickest_ns;
        if (gap_ns > SHORTEST_INTERRUPT_NS && gap_ns < LONGEST_INTERRUPT_NS)
            lost_ns += gap_ns;
        before = after;
    }
    printf("lost_ns %llu\n", (unsigned long long)lost_ns);
}
