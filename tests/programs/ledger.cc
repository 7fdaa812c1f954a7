// For BOLT: virtual calls, exceptions, calls into libc, a computed goto if asked, and a function
// that never runs.
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

struct Entry {
    virtual long apply(long balance) const = 0;
};

struct Deposit : Entry {
    long apply(long balance) const override
    {
        return balance + 7;
    }
};

struct Withdrawal : Entry {
    long apply(long balance) const override
    {
        if (balance % 100003 == 0)
            throw std::runtime_error("refused");
        return balance - 3;
    }
};

static const Deposit deposit;
static const Withdrawal withdrawal;
static const Entry *volatile entries[] = {&deposit, &withdrawal, &deposit};

extern "C" __attribute__((noinline)) void never_runs(long balance)
{
    std::fprintf(stderr, "overdrawn by %ld\n", -balance);
}

#ifdef COMPUTED_GOTO
__attribute__((noinline)) static long fee(long balance)
{
    static const void *const steps[] = {&&halve, &&triple, &&done};
    goto *steps[balance % 3];
halve:
    balance /= 2;
    goto *steps[1 + balance % 2];
triple:
    balance = balance * 3 + 1;
done:
    return balance % 2;
}
#else
static long fee(long balance)
{
    return balance % 2;
}
#endif

extern "C" __attribute__((noinline)) long settle(long balance, long turn)
{
    try {
        balance = entries[turn % 3]->apply(balance);
    } catch (const std::runtime_error &) {
        balance++;
    }
    if (balance < 0)
        never_runs(balance);
    static unsigned seed;
    return balance + rand_r(&seed) % 2 + fee(balance);
}

int main(int count, char **arguments)
{
    long balance = 100;
    for (long turn = count > 1 ? std::atol(arguments[1]) : 30000000; turn > 0; turn--)
        balance = settle(balance, turn);
    std::printf("%ld\n", balance);
}
