/* One function with an indirect call, which goes to one target for each of its four callers.
 * The argument is how many calls it makes each time that it is called. */
#include <stdio.h>
#include <stdlib.h>

#define STEP(name, factor)                                                                         \
    __attribute__((noinline)) unsigned name(unsigned value)                                        \
    {                                                                                              \
        return value * (factor) + 1;                                                               \
    }

STEP(step_a, 3)
STEP(step_b, 5)
STEP(step_c, 7)
STEP(step_d, 11)

typedef unsigned step_function(unsigned);
step_function *volatile steps[] = {step_a, step_b, step_c, step_d};
volatile unsigned noise;

#define MIX(shift) value += noise ^ value >> (shift)
#define MIX_FOUR(shift) MIX(shift), MIX((shift) + 1), MIX((shift) + 2), MIX((shift) + 3)

/* Too large for the compiler to inline without a profile. */
unsigned apply(step_function *step, unsigned value, unsigned times)
{
    for (unsigned i = 0; i < times; i++) {
        value = step(value);

        MIX_FOUR(1), MIX_FOUR(5), MIX_FOUR(9), MIX_FOUR(13), MIX_FOUR(17), MIX_FOUR(21);
        if (i % 4 == 0) /* a line that is hot, yet colder than the call */
            noise = value;
    }
    return value;
}

int main(int argc, char **argv)
{
    unsigned value = 0, times = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    for (unsigned i = 0; i < 4000000 / times; i++) {
        value = apply(steps[0], value, times);
        value = apply(steps[1], value, times);
        value = apply(steps[2], value, times);
        value = apply(steps[3], value, times);
    }
    printf("%u\n", value);
    return 0;
}
