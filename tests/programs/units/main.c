/* Calls into another unit: directly, through a pointer, and through a function that has one target
 * for each caller. The argument is the number of turns. */
#include <stdio.h>
#include <stdlib.h>

#include "steps.h"

int main(int argc, char **argv)
{
    unsigned value = 0, turns = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    for (unsigned turn = 0; turn < turns; turn++) {
        value = steps[0](value);
        if (turn % 4)
            value = sometimes(value, turn);
        value = apply(steps[1], value);
        value = apply(steps[2], value);
    }
    printf("%u\n", value);
    return 0;
}
