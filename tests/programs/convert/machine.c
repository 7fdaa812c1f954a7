#include "machine.h"

#include <stdlib.h>

operation *volatile operations[] = {twice, twice, twice, twice, square, square, negate};

__attribute__((noinline)) static unsigned step(unsigned state, unsigned round)
{
    switch (round % 5) {
    case 0:
        return mix(state, round);
    case 1:
        return state / (round | 1);
    case 2:
        return twice(state) + 1;
    case 3:
        return square(state); /* a tail call */
    default:
        return state - round;
    }
}

unsigned run_machine(unsigned rounds)
{
    unsigned values[16] = {0}, state = 1;
    for (unsigned round = 0; round < rounds; round++) {
        state += operations[round % 7](state);
        values[round % 16] = state = step(state, round);
        if (__builtin_expect(state == 0xdeadbeef && round == 1, 0))
            abort();
        if (round % 10 == 0)
            state ^= checksum(values, round % 16);
    }
    return state;
}
