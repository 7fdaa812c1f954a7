#include "daemon/loop.h"

enum { TIMER_ACCURACY_US = 5000 };

struct error *loop_check(int result)
{
    return result < 0 ? error_system(-result, "the event loop failed") : NULL;
}

struct error *loop_watch(sd_event *loop, sd_event_source **source, int fd,
                         sd_event_io_handler_t handler, void *context)
{
    return loop_check(sd_event_add_io(loop, source, fd, EPOLLIN, handler, context));
}

struct error *loop_watch_owned(sd_event *loop, sd_event_source **source, int fd,
                               sd_event_io_handler_t handler, void *context)
{
    auto_close int owned = fd;
    TRY(loop_watch(loop, source, fd, handler, context));
    take_fd(&owned);
    return loop_check(sd_event_source_set_io_fd_own(*source, 1));
}

struct error *loop_timer(sd_event *loop, sd_event_source **source, uint64_t delay_ns,
                         sd_event_time_handler_t handler, void *context)
{
    uint64_t due_us = (clock_ns(CLOCK_MONOTONIC) + delay_ns) / MICROSECOND;
    return loop_check(sd_event_add_time(loop, source, CLOCK_MONOTONIC, due_us, TIMER_ACCURACY_US,
                                        handler, context));
}

void timer_restart(sd_event_source *timer, uint64_t delay_ns)
{
    sd_event_source_set_time(timer, (clock_ns(CLOCK_MONOTONIC) + delay_ns) / MICROSECOND);
    sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

void source_free(sd_event_source **source)
{
    *source = sd_event_source_disable_unref(*source);
}
