// A shop's checkout, written the way that makes compilers blind: every step is a virtual call.
// Nearly all calls go to the same few classes, which only a profile can reveal.
// usage: checkout SEED DAYS

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <vector>

struct Pricing {
    virtual ~Pricing() = default;
    virtual long cents(long amount) const = 0;
};

struct PerPiece : Pricing {
    long cents(long amount) const override
    {
        return amount * 199;
    }
};

struct ByWeight : Pricing {
    long cents(long amount) const override
    {
        return 20 + amount * 85;
    }
};

struct Adjustment {
    virtual ~Adjustment() = default;
    virtual long apply(long cents) const = 0;
};

struct FullPrice : Adjustment {
    long apply(long cents) const override
    {
        return cents;
    }
};

struct Coupon : Adjustment {
    long apply(long cents) const override
    {
        return cents > 500 ? cents - 100 : cents;
    }
};

struct StandardTax : Adjustment {
    long apply(long cents) const override
    {
        return cents + cents / 4;
    }
};

struct ReducedTax : Adjustment {
    long apply(long cents) const override
    {
        return cents + cents / 16;
    }
};

struct Line {
    virtual ~Line() = default;
    virtual long total() const = 0;
};

struct Purchase : Line {
    long amount = 0;
    std::unique_ptr<Pricing> pricing;
    std::unique_ptr<Adjustment> discount, tax;

    long total() const override
    {
        return tax->apply(discount->apply(pricing->cents(amount)));
    }
};

struct BottleReturn : Line {
    long total() const override
    {
        return -25;
    }
};

template <class Base, class Usual, class Rare> std::unique_ptr<Base> usually(std::mt19937 &random)
{
    if (random() % 20 != 0)
        return std::make_unique<Usual>();
    return std::make_unique<Rare>();
}

static std::unique_ptr<Line> random_line(std::mt19937 &random)
{
    if (random() % 25 == 0)
        return std::make_unique<BottleReturn>();
    auto purchase = std::make_unique<Purchase>();
    purchase->amount = 1 + static_cast<long>(random() % 6);
    purchase->pricing = usually<Pricing, PerPiece, ByWeight>(random);
    purchase->discount = usually<Adjustment, FullPrice, Coupon>(random);
    purchase->tax = usually<Adjustment, StandardTax, ReducedTax>(random);
    return purchase;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        std::fputs("usage: checkout SEED DAYS\n", stderr);
        return 2;
    }
    std::mt19937 random(std::strtoul(argv[1], nullptr, 10));
    std::vector<std::unique_ptr<Line>> lines(2000);
    for (auto &line : lines)
        line = random_line(random);

    long takings = 0;
    for (long days = std::strtol(argv[2], nullptr, 10); days > 0; days--) {
        lines[random() % lines.size()] = random_line(random);
        for (const auto &line : lines)
            takings += line->total();
    }
    std::printf("%ld cents\n", takings);
}
