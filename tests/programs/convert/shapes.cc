#include "shapes.h"

Shape::Shape(int size) : size(size)
{
}

Shape::~Shape() = default;

struct Square : Shape, Named {
    using Shape::Shape;
    int area() const override
    {
        return clamp_to(size * size, 1000);
    }
    int name_length() const override
    {
        return size + 6;
    }
};

namespace
{
struct Circle : Shape {
    using Shape::Shape;
    int area() const override
    {
        return 3 * size * size;
    }
};
} // namespace

Shape *make_shape(int kind)
{
    if (kind % 4)
        return new Square(kind);
    return new Circle(kind);
}

const Named *name_of(const Shape *square)
{
    return static_cast<const Square *>(square);
}
