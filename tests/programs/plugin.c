/* A library whose two builds differ in one byte of code: which function `work` keeps calling. */
#ifndef CHOICE
#define CHOICE 1
#endif

volatile long sink;

__attribute__((noinline)) static void first(void)
{
    sink += 1;
}

__attribute__((noinline)) static void second(void)
{
    sink += 2;
}

void work(long turns)
{
    while (turns--) {
        int choice;
        __asm__ volatile("mov %1, %0" : "=r"(choice) : "i"(CHOICE));
        if (choice == 1)
            first();
        else
            second();
    }
}
