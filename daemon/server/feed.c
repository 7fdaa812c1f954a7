#include "daemon/server/feed.h"

#include <sys/sysinfo.h>

#include "base/number.h"
#include "collect/programs.h"
#include "daemon/log.h"

#define FIRST_RETRY_NS (250 * MILLISECOND)
#define LAST_RETRY_NS (60 * SECOND)

/* A warden reports each second, once it has loaded its programs. */
#define SILENCE_NS (10 * SECOND)
#define START_NS (120 * SECOND)
#define LAST_CHANCE_NS (3 * SECOND)

static void await_report(struct feed *feed, uint64_t delay_ns)
{
    feed->overdue = false;
    timer_restart(feed->timer, delay_ns);
}

static void on_report(void *context, const struct report *report)
{
    struct feed *feed = context;
    bool was_reporting = feed->reporting, was_sampling = feed->sampling;
    feed->report = *report;
    feed->reporting = true;
    feed->sampling = !*report->obstacle;
    await_report(feed, SILENCE_NS);
    if (was_reporting)
        feed->retry_ns = FIRST_RETRY_NS;
    if (was_reporting && feed->sampling == was_sampling)
        return;
    error_free(TAKE(feed->problem));
    if (!feed->sampling)
        feed->problem = error_new("%.*s", (int)sizeof report->obstacle, report->obstacle);
    (feed->sampling ? feed->handlers->started : feed->handlers->failed)(feed->context);
}

static void restart_after(struct feed *feed, uint64_t delay_ns)
{
    link_close(&feed->link);
    feed->reporting = feed->sampling = false;
    feed->restart_ticket = 0;
    feed->drained = feed->asked;
    timer_restart(feed->timer, delay_ns);
}

static void on_counts(void *context, uint64_t ticket, int segment)
{
    struct feed *feed = context;
    auto_error struct error *error = segment < 0 ? NULL : store_add(feed->store, segment);
    log_error(feed->log, LOG_WARNING, "counts-lost", error);
    feed->drained = MAX(feed->drained, MIN(ticket, feed->asked));
    if (feed->restart_ticket && feed->drained >= feed->restart_ticket)
        restart_after(feed, 0);
    feed->handlers->fed(feed->context);
}

static void on_ended(void *context, struct error *error)
{
    struct feed *feed = context;
    error_free(feed->problem);
    feed->problem = error;
    feed->restarts++;
    restart_after(feed, feed->retry_ns);
    feed->retry_ns = MIN(2 * feed->retry_ns, LAST_RETRY_NS);
    feed->handlers->failed(feed->context);
    feed->handlers->fed(feed->context);
}

static struct error *start_warden(struct feed *feed, sd_event *loop)
{
    TRY(link_open(&feed->link, loop, feed->supervisor, NULL, -1));
    await_report(feed, START_NS);
    return NULL;
}

/* A silent warden gets a last chance, since the whole machine may have stood still. */
static int on_timer(sd_event_source *source, uint64_t time, void *context)
{
    (void)time;
    struct feed *feed = context;
    struct error *error = NULL;
    if (!feed->link.io) {
        error = start_warden(feed, sd_event_source_get_event(source));
    } else if (feed->overdue) {
        error = error_new("the process that samples has stopped responding");
    } else {
        feed->overdue = true;
        timer_restart(source, LAST_CHANCE_NS);
    }
    if (error)
        on_ended(feed, error);
    return 0;
}

struct error *feed_start(struct feed *feed, sd_event *loop)
{
    static const struct link_handlers handlers = {on_report, on_counts, on_ended};
    feed->link = (struct link){.handlers = &handlers, .context = feed};
    feed->retry_ns = FIRST_RETRY_NS;
    return loop_timer(loop, &feed->timer, 0, on_timer, feed);
}

uint64_t feed_drain(struct feed *feed, uint64_t recent_ns)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (feed->reporting && now_ns - feed->asked_ns >= recent_ns &&
        link_send(&feed->link, &(struct message){MESSAGE_DRAIN, feed->asked + 1})) {
        feed->asked++;
        feed->asked_ns = now_ns;
    }
    return feed->asked;
}

static uint32_t machine_count(const struct settings *settings)
{
    return programs_machine_count(settings->cpu_percent / 100, (uint32_t)get_nprocs(),
                                  (uint32_t)get_nprocs_conf());
}

void feed_configure(struct feed *feed, const struct settings *before, const struct settings *after)
{
    link_send(&feed->link, &(struct message){MESSAGE_SETTINGS, .settings = *after});
    if (!feed->reporting)
        restart_after(feed, 0);
    else if (before->source != after->source || before->realtime != after->realtime ||
             before->kernel != after->kernel || before->memory_bytes != after->memory_bytes ||
             machine_count(before) < machine_count(after))
        feed->restart_ticket = feed_drain(feed, 0);
}

void feed_stop(struct feed *feed)
{
    link_close(&feed->link);
    source_free(&feed->timer);
    error_free(TAKE(feed->problem));
}
