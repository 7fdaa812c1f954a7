// Keeps statistics of made-up requests, in the style that makes C++ profiles hard to read:
// templates, overloads, lambdas and std::function.
// usage: metrics REQUESTS SLOW_PERCENT

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Request {
    unsigned bytes;
    double seconds;
    std::string route;
};

template <class Value, int BUCKETS> class Histogram
{
    long counts[BUCKETS] = {};

  public:
    __attribute__((noinline)) void add(Value value)
    {
        counts[static_cast<unsigned>(value) % BUCKETS]++;
    }

    long most() const
    {
        return *std::max_element(counts, counts + BUCKETS);
    }
};

struct Backend {
    virtual ~Backend() = default;
    virtual double serve(unsigned bytes) const = 0;
};

struct Cache : Backend {
    double serve(unsigned bytes) const override
    {
        return bytes / 64.0;
    }
};

struct Disk : Backend {
    double serve(unsigned bytes) const override
    {
        double seconds = 5;
        for (unsigned block = 0; block < bytes; block += 100)
            seconds += block % 7;
        return seconds;
    }
};

__attribute__((noinline)) long weigh(unsigned bytes)
{
    return bytes / 3;
}

__attribute__((noinline)) long weigh(const std::string &route)
{
    return static_cast<long>(route.size());
}

using Observer = std::function<void(const Request &)>;

__attribute__((noinline)) void publish(const std::vector<Observer> &observers,
                                       const Request &request)
{
    for (const Observer &observer : observers)
        observer(request);
}

static unsigned next_random()
{
    static unsigned state = 1;
    state = state * 1103515245 + 12345;
    return state >> 16;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    Histogram<unsigned, 16> sizes;
    Histogram<double, 16> times;
    std::map<std::string, long> routes;
    std::vector<Observer> observers = {
        [&](const Request &request) { sizes.add(request.bytes); },
        [&](const Request &request) { times.add(request.seconds); },
        [&](const Request &request) { routes[request.route] += weigh(request.route); },
    };
    std::vector<std::unique_ptr<Backend>> backends;
    backends.push_back(std::make_unique<Cache>());
    backends.push_back(std::make_unique<Disk>());

    const unsigned slow_percent = std::strtoul(argv[2], nullptr, 10);
    std::vector<long> weights;
    for (long left = std::strtol(argv[1], nullptr, 10); left > 0; left--) {
        Request request = {next_random() % 1000, 0, "/item/" + std::to_string(next_random() % 8)};
        const Backend &backend = *backends[next_random() % 100 < slow_percent];
        request.seconds = backend.serve(request.bytes);
        publish(observers, request);
        weights.push_back(weigh(request.bytes));
        if (weights.size() == 32) {
            std::sort(weights.begin(), weights.end());
            weights.clear();
        }
    }

    std::printf("%ld %ld %zu\n", sizes.most(), times.most(), routes.size());
}
