/* A program for tests to profile and then edit. They find their places by the text of its lines. */
#include <stdlib.h>

#define OUT_OF_LINE __attribute__((noinline))

volatile int audit_log;

OUT_OF_LINE int deposit(int balance)
{
    return balance + 7;
}

OUT_OF_LINE int withdraw(int balance)
{
    return balance - 3;
}

OUT_OF_LINE int audit(int balance)
{
    audit_log = balance;
    return balance;
}

int (*volatile operations[2])(int) = {deposit, withdraw};

static int round_down(int amount)
{
    return amount & ~3;
}

OUT_OF_LINE int interest(int balance, int day)
{
    int gain = balance / 64;
    if (day % 10 == 0) {
        audit_log = gain;
        gain += audit_log * day;
    }
    audit_log = day;
    return round_down(gain);
}

int fees(int balance)
{
    int fee = 0;
    for (int i = 0; i < (balance & 3) + 1; i++) {
        fee += audit_log % 5;
        audit_log = fee ^ balance;
        fee ^= audit_log % 7;
    }
    return fee & 15;
}

OUT_OF_LINE int settle(int balance, int day)
{
    balance = operations[day % 4 == 0](balance);
    balance += interest(balance, day);
    audit_log = balance % 11;
    balance -= fees(balance);
    return balance % 100000;
}

int main(int count, char **arguments)
{
    int balance = 1000, days = count > 1 ? atoi(arguments[1]) : 200;
    for (int day = 0; day < days; day++)
        balance = settle(balance, day);
    return balance == -1;
}
