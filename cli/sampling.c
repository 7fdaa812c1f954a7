#include "cli/sampling.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/number.h"
#include "cli/message.h"
#include "cli/stats.h"
#include "daemon/settings.h"

#define REVIEW_INTERVAL_NS (250 * MILLISECOND)

static struct error *option_source(const char *text, void *field)
{
    struct sampler_settings *settings = field;
    int source = 0;
    TRY(parse_source(text, &source));
    settings->forces_source = source != SOURCE_COUNT;
    if (settings->forces_source)
        settings->source = (enum source)source;
    return NULL;
}

#define FIELD(name) offsetof(struct sampling_options, name)

const struct option_spec sampling_option_specs[] = {
    {"overhead", 0, "PERCENT", option_percent, FIELD(overhead),
     "the most that sampling may cost, of the target's CPU time"},
    {"source", 0, "NAME", option_source, FIELD(sampler),
     "hardware, runahead or ip; by default the first that works"},
    {"real-time", 0, NULL, option_flag, FIELD(sampler.samples_real_time),
     "sample real-time threads and isolated CPUs too"},
    {"stats", 0, "FILE", option_text, FIELD(stats), "write what sampling did and cost, as JSON"},
    {0},
};

static void want_file(void *context, const struct file_request *request)
{
    collector_fetch_file(((struct sampling *)context)->collector, request);
}

static void see_trace(void *context, const struct trace *trace)
{
    count_stop(&((struct sampling *)context)->stops, trace);
}

struct error *sampling_open(struct sampling *sampling, const struct sampling_options *options,
                            double default_overhead)
{
    /* Each thread and each sampled file takes a descriptor. */
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    sampling->options = options;
    sampling->stops = TABLE_OF(struct stop_count, key);
    uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    TRY(sampler_new(&options->sampler, &sampling->sampler));
    sampling->load_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    const struct channels *channels = sampler_channels(sampling->sampler);
    if (channels->source == SOURCE_IP && !options->sampler.forces_source)
        say("warning: only plain timer samples work here, and they give no call targets; "
            "--source runahead says why");
    sampling->governor =
        governor_new((options->overhead > 0 ? options->overhead : default_overhead) / 100,
                     channels->source, sampler_interrupt_ns(sampling->sampler));
    sampler_set_period(sampling->sampler, sampling->governor.period_ns);
    struct collector_settings settings = {want_file, options->stats ? see_trace : NULL, sampling,
                                          .merges_owners = true};
    return collector_new(channels, &settings, &sampling->collector);
}

void sampling_close(struct sampling *sampling)
{
    builds_free(&sampling->builds);
    table_free(&sampling->stops);
    collector_free(sampling->collector);
    sampler_free(sampling->sampler);
}

static sigset_t ending_signals(void)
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

sigset_t sampling_block_signals(void)
{
    sigset_t signals = ending_signals(), earlier;
    sigprocmask(SIG_BLOCK, &signals, &earlier);
    return earlier;
}

static void review(struct sampling *sampling, uint64_t elapsed_ns, uint64_t duration_ns)
{
    const struct statistics *statistics = collector_statistics(sampling->collector);
    sampler_set_period(sampling->sampler, governor_update(&sampling->governor, statistics, 0));
    if (!isatty(STDERR_FILENO) || elapsed_ns < SECOND / 2)
        return;
    /* The cursor goes back to the start, so that the command's own output replaces the line. */
    fprintf(stderr, "\033[Ksprofd: %" PRIu64 " samples in %" PRIu64, statistics->traces,
            elapsed_ns / SECOND);
    if (duration_ns)
        fprintf(stderr, " of %.0f", (double)duration_ns / (double)SECOND);
    fputs(" s; Ctrl-C writes the profile\r", stderr);
    fflush(stderr);
}

static void keep_harvest(void *context, const struct harvest *harvest)
{
    builds_add(context, harvest->counts, harvest->file->elf, harvest->file->is_executable);
}

enum { WAKE_COLLECTOR, WAKE_EXIT, WAKE_SIGNAL, WAKE_COUNT };

/* Returns whether sampling goes on. */
static bool handle_wake(struct sampling *sampling, uint32_t cause, int signals)
{
    struct signalfd_siginfo signal;
    if (cause == WAKE_EXIT) {
        sampling->end = TARGET_EXITED;
    } else if (cause == WAKE_SIGNAL && read(signals, &signal, sizeof signal) > 0) {
        sampling->end = INTERRUPTED;
        sampling->signal = (int)signal.ssi_signo;
        sampling->signal_is_private = signal.ssi_code != SI_KERNEL;
    }
    return cause == WAKE_COLLECTOR;
}

struct error *sampling_run(struct sampling *sampling, int pidfd, uint64_t duration_ns)
{
    sigset_t ending = ending_signals();
    auto_close int signals = signalfd(-1, &ending, SFD_CLOEXEC);
    auto_close int waiter = epoll_create1(EPOLL_CLOEXEC);
    const int fds[WAKE_COUNT] = {collector_fd(sampling->collector), pidfd, signals};
    for (uint32_t i = 0; i < WAKE_COUNT; i++)
        if (epoll_ctl(waiter, EPOLL_CTL_ADD, fds[i], &(struct epoll_event){EPOLLIN, {.u32 = i}}))
            return error_system(errno, "cannot wait for samples");

    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC), elapsed_ns = 0, review_ns = REVIEW_INTERVAL_NS;
    sampling->end = TIME_UP;
    for (bool goes_on = true; goes_on && (!duration_ns || elapsed_ns < duration_ns);) {
        uint64_t until_ns = duration_ns ? MIN(review_ns, duration_ns) : review_ns;
        struct epoll_event wakes[WAKE_COUNT];
        int count = epoll_wait(waiter, wakes, WAKE_COUNT,
                               (int)((until_ns - elapsed_ns + MILLISECOND - 1) / MILLISECOND));
        for (int i = 0; i < count; i++)
            goes_on &= handle_wake(sampling, wakes[i].data.u32, signals);
        collector_poll(sampling->collector);
        if ((elapsed_ns = clock_ns(CLOCK_MONOTONIC) - began_ns) >= review_ns) {
            review(sampling, elapsed_ns, duration_ns);
            review_ns = elapsed_ns + REVIEW_INTERVAL_NS;
        }
    }
    sampler_stop(sampling->sampler);
    if (isatty(STDERR_FILENO))
        fputs(sampling->end == INTERRUPTED ? "\r\033[K" : "\033[K", stderr);
    while (!collector_poll(sampling->collector))
        continue;
    collector_drain(sampling->collector, keep_harvest, &sampling->builds);
    return NULL;
}

static struct error *no_samples(struct sampling *sampling, const char *subject)
{
    const struct statistics *statistics = collector_statistics(sampling->collector);
    enum drop most = 0;
    for (enum drop drop = 0; drop < DROP_COUNT; drop++)
        most = statistics->drops[drop] > statistics->drops[most] ? drop : most;
    if (statistics->drops[most])
        return error_cure(error_new("%s gave no samples, only %" PRIu64 " %s", subject,
                                    statistics->drops[most], drop_names[most].meaning),
                          most == DROP_REAL_TIME
                              ? "Add --real-time to sample it all the same."
                              : "Sample a 64-bit program, for longer, while it runs its own code.");
    if (sampling->end == TARGET_EXITED)
        return error_cure(error_new("%s exited before any sample was taken", subject),
                          "Give it more work, so that it computes for a second or longer.");
    return error_cure(error_new("%s gave no samples: it slept, or was in the kernel", subject),
                      "Put it under load, and sample it for longer.");
}

struct error *sampling_write(struct sampling *sampling, const struct output_options *output,
                             const struct elf_file *executable, const char *subject)
{
    if (sampling->options->stats)
        TRY(write_stats(sampling->options->stats, sampler_channels(sampling->sampler)->source,
                        sampling->load_ns, sampling->collector, &sampling->stops));
    if (!sampling->builds.count)
        return no_samples(sampling, subject);
    return builds_write(output, &sampling->builds, executable);
}
