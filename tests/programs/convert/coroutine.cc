// A coroutine, which clang splits into `ticks`, `ticks.resume` and `ticks.destroy`.
#if __cplusplus >= 202002L
#include <coroutine>

struct Task {
    struct promise_type {
        Task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_always final_suspend() noexcept
        {
            return {};
        }
        void unhandled_exception()
        {
        }
    };
    std::coroutine_handle<> handle;
};

volatile int count;

extern "C" __attribute__((noinline)) Task ticks()
{
    for (;; count = count + 1)
        co_await std::suspend_always{};
}

int main()
{
    Task task = ticks();
    for (int round = 0; round < 20; round++)
        task.handle.resume();
}
#endif
