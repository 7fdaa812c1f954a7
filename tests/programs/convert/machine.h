/* A small stack machine in two units: indirect and direct calls, inlining, a switch, a loop that
 * is unrolled, and a path that never runs. */
#pragma once

typedef unsigned operation(unsigned);

operation twice, square, negate;
unsigned checksum(const unsigned *values, unsigned count);
unsigned run_machine(unsigned rounds);

static inline unsigned rotate(unsigned value, unsigned bits)
{
    return value << bits | value >> (32 - bits);
}

static inline unsigned mix(unsigned state, unsigned value)
{
    if (value & 4)
        state = rotate(state, 5) + value;
    return rotate(state ^ value, 3);
}
