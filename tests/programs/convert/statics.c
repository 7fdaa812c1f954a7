/* Compiled twice, with UNIT as left and as right: each unit has its own `helper`. The left one
 * calls its own, and has `main`; the right one calls what it is given. */
#ifndef FACTOR
#define FACTOR 1
#endif

#define JOIN(a, b) a##b
#define OF_UNIT(name, unit) JOIN(name, unit)

typedef unsigned operation(unsigned);

__attribute__((noinline)) static unsigned helper(unsigned value)
{
    return value * FACTOR + 1;
}

operation *volatile OF_UNIT(helper_, UNIT) = helper;

__attribute__((noinline)) unsigned OF_UNIT(call_, UNIT)(operation *target, unsigned value)
{
    return target(value) + FACTOR;
}

#ifdef WITH_MAIN
unsigned call_right(operation *target, unsigned value);
extern operation *volatile helper_right;

int main(void)
{
    unsigned value = 1;
    for (int round = 0; round < 20; round++)
        value = call_left(helper_left, value) + call_right(helper_left, value);
    return value == 42 || helper_left == helper_right;
}
#endif
