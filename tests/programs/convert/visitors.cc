#include "visitors.h"

// This unit keeps a copy of Visitor::enter, for Printer's table, but none of Visitor::leave.
Printer::Printer() = default;

int Printer::leave(int depth)
{
    return depth;
}

int Printer::count(int depth)
{
    return -depth;
}

__attribute__((noinline)) int walk(Visitor &visitor, int depth)
{
    int sum = visitor.enter(depth);
    sum += visitor.count(depth);
    sum += visitor.leave(depth);
    return sum;
}
