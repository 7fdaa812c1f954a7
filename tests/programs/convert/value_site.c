/* One indirect call, on the second line of `call`, and functions that it might reach. */
int (*pointer)(int);

int func1(int value)
{
    return value + 1;
}

int func2(int value)
{
    return value * 3;
}

int func3(int value)
{
    return value ^ 5;
}

int func4(int value)
{
    return value - 7;
}

int call(int value)
{
    return pointer(value) + 1;
}

int main(void)
{
    return 0;
}
