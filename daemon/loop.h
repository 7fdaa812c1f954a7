/* sd-event, with this project's errors and units. Adding a source can only fail for want of
 * memory or descriptors. Where `source` is NULL, the source lasts as long as the loop. */
#pragma once

#include <systemd/sd-event.h>

#include "base/clock.h"
#include "base/error.h"

DEFINE_GUARD(sd_event *, sd_event_unref)

/* Turns the result of an sd-event call into an error. */
MUST_CHECK struct error *loop_check(int result);

/* Calls `handler` while `fd` can be read, or has been hung up on. */
MUST_CHECK struct error *loop_watch(sd_event *loop, sd_event_source **source, int fd,
                                    sd_event_io_handler_t handler, void *context);

/* The same, and closes `fd` with the source, or at once on failure. */
MUST_CHECK struct error *loop_watch_owned(sd_event *loop, sd_event_source **source, int fd,
                                          sd_event_io_handler_t handler, void *context);

/* Calls `handler` once, after `delay_ns`. */
MUST_CHECK struct error *loop_timer(sd_event *loop, sd_event_source **source, uint64_t delay_ns,
                                    sd_event_time_handler_t handler, void *context);

/* Sets a timer anew, whether it has fired or not. */
void timer_restart(sd_event_source *timer, uint64_t delay_ns);

/* Stops and frees a source, and leaves NULL. */
void source_free(sd_event_source **source);
