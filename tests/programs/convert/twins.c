/* One indirect call with two targets, whose symbols are FIRST and SECOND. */
#include <stdlib.h>

#ifndef FIRST
#define FIRST "first"
#define SECOND "second"
#endif

unsigned first(unsigned value) __asm__(FIRST);
unsigned second(unsigned value) __asm__(SECOND);

unsigned first(unsigned value)
{
    return value * 3 + 1;
}

unsigned second(unsigned value)
{
    return value / 5 + 7;
}

unsigned (*volatile targets[])(unsigned) = {first, first, second};

__attribute__((noinline)) unsigned dispatch(unsigned round, unsigned value)
{
    return targets[round % 3](value) + 1;
}

int main(int count, char **arguments)
{
    unsigned value = 1;
    unsigned long rounds = count > 1 ? strtoul(arguments[1], NULL, 10) : 90;
    for (unsigned round = 0; round < rounds; round++)
        value = dispatch(round, value);
    return value == 42;
}
