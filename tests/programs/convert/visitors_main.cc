#include "visitors.h"

struct Counter : Visitor {
    int count(int depth) override
    {
        return depth / 3;
    }
};

int main()
{
    static Counter counter;
    Visitor *volatile visitor = &counter;
    int sum = 0;
    for (int depth = 0; depth < 100; depth++)
        sum += walk(*visitor, depth);
    return sum == 1;
}
