/* Two functions with the same code, and a function with an alias, all called indirectly. */
unsigned metres(unsigned value)
{
    return value * 1000 + (value >> 3) * 77 + 5;
}

/* Further down, so that the lines of the two differ. */
unsigned grams(unsigned value)
{
    return value * 1000 + (value >> 3) * 77 + 5;
}

unsigned original(unsigned value)
{
    return value / 9;
}

unsigned nickname(unsigned value) __attribute__((alias("original")));

unsigned (*volatile targets[])(unsigned) = {metres, grams, nickname};

int main(void)
{
    unsigned value = 1;
    for (unsigned round = 0; round < 30; round++)
        value += targets[round % 3](value);
    return value == 42;
}
