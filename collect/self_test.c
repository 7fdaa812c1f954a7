#include "collect/self_test.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/number.h"
#include "collect/session.h"
#include "elf/functions.h"

#define BUDGET 0.05

/* Long enough for a timer to find, and without a branch, so that each call is one range. */
#define MIX(x, factor) x = ((x) ^ (x) >> 7) * (factor)
#define TARGET(name, factor)                                                                       \
    static __attribute__((noinline)) unsigned name(unsigned x)                                     \
    {                                                                                              \
        MIX(x, factor), MIX(x, factor), MIX(x, factor), MIX(x, factor);                            \
        return x + 1;                                                                              \
    }

TARGET(most, 1009)
TARGET(some, 1013)
TARGET(least, 1019)
TARGET(never, 1021)

static unsigned (*const targets[SELF_TEST_TARGETS + 1])(unsigned) = {most, some, least, never};
static const unsigned calls[SELF_TEST_TARGETS] = {80, 40, 20};

enum { ALL_CALLS = 140, SHUFFLE = 53 };

static void *keep_calling(void *unused)
{
    unsigned (*volatile order[ALL_CALLS])(unsigned);
    for (unsigned target = 0, i = 0; target < SELF_TEST_TARGETS; target++)
        for (unsigned call = 0; call < calls[target]; call++)
            order[i++ * SHUFFLE % ALL_CALLS] = targets[target];
    for (unsigned x = 1, i = 0;; i = (i + 1) % ALL_CALLS) {
        volatile unsigned stored = x;
        x = stored == x ? order[i](x) : never(x);
    }
    return unused;
}

static _Noreturn void run_subject(void)
{
    pthread_t thread;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    raise(SIGSTOP); /* until it is watched */
    _exit(pthread_create(&thread, NULL, keep_calling, NULL) || pthread_join(thread, NULL));
}

static void end_subject(const pid_t *pid)
{
    if (*pid > 0 && !kill(*pid, SIGKILL))
        waitpid(*pid, NULL, 0);
}

static uint64_t count_within(const struct counts *counts, struct elf_range function)
{
    uint64_t count = 0;
    vector_for_each (part, &counts->parts)
        table_for_each (const struct pair_count, range, &part->ranges)
            if (range->pair.from >= function.start && range->pair.from < function.end)
                count += range->count;
    return count;
}

/* Adds to one count for each target. */
static void count_targets(void *context, const struct drained_counts *drained)
{
    uint64_t *counts = context;
    const struct link_map *self = NULL;
    if (!drained->file || !drained->file->is_executable ||
        dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, (void *)&self))
        return;
    for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
        struct elf_range function;
        if (elf_function_around(drained->file->elf, (uintptr_t)targets[i] - self->l_addr,
                                &function))
            counts[i] += count_within(drained->counts, function);
    }
}

struct error *self_test_run(const struct sampler_settings *settings, uint64_t duration_ns,
                            struct self_test *result)
{
    SCOPED(session_close) struct session session = {0};
    TRY(session_open(&session, &(struct session_settings){*settings, BUDGET}));
    block_ending_signals();
    SCOPED(end_subject) pid_t pid = fork();
    if (!pid)
        run_subject();
    if (pid < 0)
        return error_system(errno, "cannot start the program to test on");
    waitpid(pid, NULL, WUNTRACED);
    TRY(sampler_watch_processes(session.sampler, &(pid_list){&pid, 1}, 1, true));
    kill(pid, SIGCONT);
    TRY(session_run(&session, NULL, 0, duration_ns));
    uint64_t counts[ARRAY_SIZE(targets)] = {0}, sum = 0;
    collector_drain(session.collector, count_targets, counts);
    for (size_t i = 0; i < SELF_TEST_TARGETS; i++)
        sum += counts[i];
    if (!sum)
        return session_no_traces(&session, "the program to test on");
    *result = (struct self_test){sampler_channels(session.sampler)->source,
                                 collector_statistics(session.collector)->traces,
                                 .wrong_counts = counts[SELF_TEST_TARGETS]};
    for (size_t i = 0; i < SELF_TEST_TARGETS; i++) {
        result->shares[i] = (double)counts[i] / (double)sum;
        result->true_shares[i] = (double)calls[i] / (unsigned)ALL_CALLS;
    }
    return NULL;
}
