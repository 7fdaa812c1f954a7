// Virtual calls in one unit to functions that the linker takes from another.
#pragma once

struct Visitor {
    virtual int enter(int depth)
    {
        return depth * 3;
    }
    virtual int leave(int depth)
    {
        return depth + 7;
    }
    virtual int count(int depth) = 0;
};

struct Printer : Visitor {
    Printer();
    int leave(int depth) override;
    int count(int depth) override;
};

int walk(Visitor &visitor, int depth);
