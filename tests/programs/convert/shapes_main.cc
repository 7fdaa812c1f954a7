#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "shapes.h"

static const Shape *const first_shape = make_shape(1);

int main(int count, char **arguments)
{
    std::vector<std::unique_ptr<Shape>> shapes;
    for (int kind = 0; kind < 8; kind++)
        shapes.insert(shapes.end(), std::unique_ptr<Shape>(make_shape(kind * 5 % 8)));
    std::sort(shapes.begin(), shapes.end(), [](auto &a, auto &b) { return a->size < b->size; });
    auto scale = [count](int area) __attribute__((noinline)) { return area * count; };
    int sum = 0;
    for (long rounds = count > 1 ? std::atol(arguments[1]) : 10; rounds; rounds--) {
        for (const auto &shape : shapes)
            sum += shape->area();
        sum = clamp_to(scale(sum) + name_of(first_shape)->name_length(), 999);
    }
    return sum == 1000;
}
