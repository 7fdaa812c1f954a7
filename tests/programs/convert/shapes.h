// Virtual calls, templates that two units instantiate, constructors, a thunk and a lambda.
#pragma once

struct Shape {
    __attribute__((noinline)) explicit Shape(int size);
    virtual ~Shape();
    virtual int area() const = 0;
    int size;
};

struct Named {
    virtual ~Named() = default;
    virtual int name_length() const = 0;
};

template <typename Number> __attribute__((noinline)) Number clamp_to(Number value, Number limit)
{
    return value > limit ? value % limit : value;
}

Shape *make_shape(int kind);
const Named *name_of(const Shape *square);
