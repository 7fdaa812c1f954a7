#include "machine.h"

__attribute__((noinline)) unsigned checksum(const unsigned *values, unsigned count)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum = mix(sum, values[i]);
    return sum;
}

unsigned twice(unsigned value)
{
    return 2 * value + 1;
}

unsigned square(unsigned value)
{
    return value * value + 3;
}

unsigned negate(unsigned value)
{
    return 7 - value;
}

unsigned never_called(unsigned value)
{
    return mix(value, value * 9) + checksum(&value, 1);
}
