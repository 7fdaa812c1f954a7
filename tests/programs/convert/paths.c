/* Each shape of control flow that a function's graph has to know. */
#include <stdlib.h>

#define APART __attribute__((noinline))

static volatile unsigned sink;

APART __attribute__((noreturn)) void give_up(unsigned code)
{
    exit((int)code);
}

APART __attribute__((cold)) void rarely(unsigned value)
{
    sink = value;
}

APART unsigned leaf(unsigned value)
{
    sink = value;
    return sink * 3 + sink;
}

APART unsigned tail_call(unsigned value)
{
    sink = value;
    return leaf(sink + 1);
}

/* Case 1 is reached both from the table and from case 0. */
APART void table(unsigned value)
{
    switch (value % 8) {
    case 0:
        sink += 3;
        __attribute__((fallthrough));
    case 1:
        sink ^= value;
        break;
    case 2:
        sink *= 7;
        break;
    case 3:
        sink -= value;
        break;
    case 4:
        sink = sink >> 1 | value;
        break;
    case 5:
        sink &= value;
        break;
    default:
        break;
    }
    sink++;
}

/* gcc moves the rare path into split.cold, from where it comes back. */
APART void split(unsigned value)
{
    if (value % 8 == 0) {
        rarely(value);
        sink += value;
    }
    sink ^= leaf(value);
    sink++;
}

int main(void)
{
    for (unsigned round = 0; round < 64; round++) {
        table(round);
        split(round);
        if (tail_call(round) == 1)
            give_up(1);
    }
    return 0;
}
