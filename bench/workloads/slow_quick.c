/* One call site calls a slow and a quick function equally often, switching after every RUN calls.
 * Both run the same number of instructions, but the slow one waits for memory.
 * usage: slow_quick RUN */
#include <stdint.h>
#include <stdlib.h>

enum { SLOTS = 1 << 24, CALLS = 24000000 };

static uint32_t next_slot[SLOTS];
static uint32_t far_slot, near_slot;

static void slow(void)
{
    far_slot = next_slot[far_slot];
}

static void quick(void)
{
    near_slot = next_slot[near_slot % 256];
}

static void (*volatile targets[])(void) = {slow, quick};

int main(int argc, char **argv)
{
    long run = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (run <= 0)
        return 2;
    /* A full-period congruential sequence: one cycle through all slots, in no order. */
    for (uint32_t slot = 0; slot < SLOTS; slot++)
        next_slot[slot] = (slot * 1664525 + 1013904223) % SLOTS;
    for (long call = 0; call < CALLS; call++)
        targets[call / run % 2]();
    return 0;
}
