/* What gcc clones and splits, and a body from another file. */
#include <stdio.h>
#include <stdlib.h>

struct pair {
    unsigned used, unused;
};

volatile unsigned sink;

__attribute__((noinline)) static unsigned by_field(const struct pair *pair, unsigned value)
{
    return pair->used * value + sink;
}

__attribute__((cold, noinline)) static void complain(unsigned value)
{
    sink = value;
}

__attribute__((noinline)) unsigned with_cold_part(unsigned value)
{
    if (value % 10 == 3) {
        complain(value);
        complain(value * sink);
        return sink + 9;
    }
    return value + sink;
}

unsigned with_rest(unsigned value)
{
    if (__builtin_expect(value % 2, 1))
        return 0;
    for (unsigned i = 0; i < value % 4; i++)
        sink += (unsigned)abs((int)(sink * i / (value + 1))) % 7;
    if (sink == 0xdeadbeef) {
        printf("%u %u %u\n", value, sink, sink);
        printf("%u %u %u\n", sink, value, sink);
        printf("%u %u %u\n", sink, sink, value);
    }
    return sink;
}

unsigned (*volatile rest_pointer)(unsigned) = with_rest;

__attribute__((noinline)) unsigned included(unsigned value)
{
#include "clones_body.inc"
}

int main(int count, char **arguments)
{
    struct pair pair = {(unsigned)count, 0};
    unsigned sum = arguments[0] ? 0 : with_rest(1) + with_rest(sink);
    for (unsigned round = 0; round < 20; round++)
        sum +=
            by_field(&pair, round) + with_cold_part(round) + rest_pointer(round) + included(round);
    return sum == 42;
}
