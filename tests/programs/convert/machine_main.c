#include <stdlib.h>

#include "machine.h"

int main(int count, char **arguments)
{
    return run_machine(count > 1 ? (unsigned)strtoul(arguments[1], NULL, 10) : 70) == 42;
}
