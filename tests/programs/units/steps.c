#include "steps.h"

static volatile unsigned noise;

#define MIX(shift) value += noise ^ value >> (shift)
#define MIX_FOUR(shift) MIX(shift), MIX((shift) + 1), MIX((shift) + 2), MIX((shift) + 3)

static unsigned first(unsigned value)
{
    return value * 3 + noise;
}

static unsigned second(unsigned value)
{
    return value * 5 + noise;
}

static unsigned third(unsigned value)
{
    return value * 7 + noise;
}

step_function *volatile steps[] = {first, second, third};

unsigned sometimes(unsigned value, unsigned turn)
{
    value += noise;
    if (turn % 4 == 1)
        noise = value;
    return value;
}

/* Too large for the compiler to inline without a profile. */
unsigned apply(step_function *step, unsigned value)
{
    value = step(value);
    MIX_FOUR(1), MIX_FOUR(5), MIX_FOUR(9), MIX_FOUR(13), MIX_FOUR(17), MIX_FOUR(21);
    return value;
}
