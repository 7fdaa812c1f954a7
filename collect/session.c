#include "collect/session.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/number.h"
#include "collect/statistics_json.h"

#define REVIEW_INTERVAL_NS (250 * MILLISECOND)

static void want_file(void *context, const struct file_request *request)
{
    collector_fetch_file(((struct session *)context)->collector, request);
}

static void see_trace(void *context, const struct trace *trace)
{
    count_stop(&((struct session *)context)->stops, trace);
}

struct error *session_open(struct session *session, const struct session_settings *settings)
{
    /* Each thread and each sampled file takes a descriptor. */
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    session->settings = *settings;
    session->stops = TABLE_OF(struct stop_count, key);
    uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    TRY(sampler_new(&settings->sampler, &session->sampler));
    session->load_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    const struct channels *channels = sampler_channels(session->sampler);
    session->governor =
        governor_new(settings->budget, channels->source, sampler_interrupt_ns(session->sampler));
    sampler_set_period(session->sampler, session->governor.period_ns);
    struct collector_settings collecting = {want_file, settings->counts_stops ? see_trace : NULL,
                                            session, .merges_owners = true};
    return collector_new(channels, &collecting, &session->collector);
}

void session_close(struct session *session)
{
    table_free(&session->stops);
    collector_free(session->collector);
    sampler_free(session->sampler);
}

sigset_t ending_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction hangup;
    if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&signals, SIGHUP);
    return signals;
}

sigset_t block_ending_signals(void)
{
    sigset_t signals = ending_signals(), earlier;
    sigprocmask(SIG_BLOCK, &signals, &earlier);
    return earlier;
}

static void review(struct session *session, uint64_t elapsed_ns, uint64_t duration_ns)
{
    struct statistics statistics = *collector_statistics(session->collector);
    if (session->governor.counts_branches)
        statistics.watched_ns = sampler_watched_ns(session->sampler);
    sampler_set_period(session->sampler, governor_update(&session->governor, &statistics, 0));
    if (session->settings.show_progress)
        session->settings.show_progress(&statistics, elapsed_ns, duration_ns);
}

enum { WAKE_COLLECTOR, WAKE_EXIT, WAKE_SIGNAL, WAKE_COUNT };

/* Returns whether sampling goes on. */
static bool handle_wake(struct session *session, uint32_t cause, int signals)
{
    struct signalfd_siginfo signal;
    if (cause == WAKE_EXIT) {
        if (!--session->living)
            session->end = TARGET_EXITED;
    } else if (cause == WAKE_SIGNAL && read(signals, &signal, sizeof signal) > 0) {
        session->end = INTERRUPTED;
        session->signal = (int)signal.ssi_signo;
        session->signal_is_private = signal.ssi_code != SI_KERNEL;
    }
    return session->end == TIME_UP;
}

static bool wait_for(int waiter, int fd, uint32_t cause)
{
    uint32_t events = cause == WAKE_EXIT ? EPOLLIN | EPOLLONESHOT : EPOLLIN;
    return !epoll_ctl(waiter, EPOLL_CTL_ADD, fd, &(struct epoll_event){events, {.u32 = cause}});
}

struct error *session_run(struct session *session, const int *pidfds, size_t processes,
                          uint64_t duration_ns)
{
    sigset_t ending = ending_signals();
    auto_close int signals = signalfd(-1, &ending, SFD_CLOEXEC);
    auto_close int waiter = epoll_create1(EPOLL_CLOEXEC);
    bool waits = wait_for(waiter, collector_fd(session->collector), WAKE_COLLECTOR) &&
                 wait_for(waiter, signals, WAKE_SIGNAL);
    for (session->living = 0; waits && session->living < processes; session->living++)
        waits = wait_for(waiter, pidfds[session->living], WAKE_EXIT);
    if (!waits)
        return error_system(errno, "cannot wait for samples");

    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC), elapsed_ns = 0, review_ns = REVIEW_INTERVAL_NS;
    session->end = TIME_UP;
    for (bool goes_on = true; goes_on && (!duration_ns || elapsed_ns < duration_ns);) {
        uint64_t until_ns = duration_ns ? MIN(review_ns, duration_ns) : review_ns;
        struct epoll_event wakes[WAKE_COUNT];
        int count = epoll_wait(waiter, wakes, WAKE_COUNT,
                               (int)((until_ns - elapsed_ns + MILLISECOND - 1) / MILLISECOND));
        for (int i = 0; i < count; i++)
            goes_on &= handle_wake(session, wakes[i].data.u32, signals);
        collector_poll(session->collector);
        if ((elapsed_ns = clock_ns(CLOCK_MONOTONIC) - began_ns) >= review_ns) {
            review(session, elapsed_ns, duration_ns);
            review_ns = elapsed_ns + REVIEW_INTERVAL_NS;
        }
    }
    sampler_stop(session->sampler);
    while (!collector_poll(session->collector))
        continue;
    return NULL;
}

struct error *session_no_traces(struct session *session, const char *subject)
{
    const struct statistics *statistics = collector_statistics(session->collector);
    enum drop most = 0;
    for (enum drop drop = 0; drop < DROP_COUNT; drop++)
        most = statistics->drops[drop] > statistics->drops[most] ? drop : most;
    if (session->settings.sampler.kernel_only && most != DROP_REAL_TIME)
        return error_cure(error_new("%s gave no samples of the kernel", subject),
                          "Sample for longer, under a load that makes system calls.");
    if (statistics->drops[most])
        return error_cure(error_new("%s gave no samples, only %" PRIu64 " %s", subject,
                                    statistics->drops[most], drop_names[most].meaning),
                          most == DROP_REAL_TIME
                              ? "Add --real-time to sample it all the same."
                              : "Sample a 64-bit program, for longer, while it runs its own code.");
    if (session->end == TARGET_EXITED)
        return error_cure(error_new("%s exited before any sample was taken", subject),
                          "Give it more work, so that it computes for a second or longer.");
    return error_cure(error_new("%s gave no samples: it slept, or was in the kernel", subject),
                      "Put it under load, and sample it for longer.");
}

struct error *session_write_statistics(struct session *session, const char *path)
{
    return write_stats(path, sampler_channels(session->sampler)->source, session->load_ns,
                       session->collector, &session->stops);
}
