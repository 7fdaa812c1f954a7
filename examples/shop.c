/* The program that the recipes build: it prices orders through a function pointer, nearly always
 * the same one.
 * usage: shop [MILLIONS OF ORDERS] */
#include <stdio.h>
#include <stdlib.h>

typedef unsigned long pricing(unsigned long amount);

static unsigned long per_piece(unsigned long amount)
{
    return amount * 199;
}

static unsigned long by_weight(unsigned long amount)
{
    return 20 + amount * 85;
}

pricing *price_list[64];

int main(int count, char **arguments)
{
    for (int item = 0; item < 64; item++)
        price_list[item] = item % 32 ? per_piece : by_weight;
    unsigned long millions = count > 1 ? strtoul(arguments[1], NULL, 10) : 200, takings = 0;
    for (unsigned long order = 0; order < millions * 1000000; order++)
        takings += price_list[order % 64](1 + order % 4);
    printf("%lu cents\n", takings);
}
