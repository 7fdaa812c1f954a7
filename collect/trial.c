#include "collect/trial.h"

#include <errno.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/vector.h"
#include "collect/branch_counters.h"
#include "collect/refusal.h"

enum { TRIAL_INTERRUPTS = 15 };

#define TRIAL_PERIOD_NS (200 * MICROSECOND)
#define LONGEST_TRIAL_NS (200 * MILLISECOND)

/* Best first. Run-ahead has calling context, and hardware has yet to prove itself. */
static const enum source preferred[] = {SOURCE_RUNAHEAD, SOURCE_HARDWARE, SOURCE_IP};

static const char *const program_names[SOURCE_COUNT] = {
    [SOURCE_HARDWARE] = "sample_hardware",
    [SOURCE_RUNAHEAD] = "sample_runahead",
    [SOURCE_IP] = "sample_ip",
};

typedef VECTOR(int) event_list;

static void events_close(event_list *events)
{
    vector_for_each (event, events)
        close(*event);
    vector_free(events);
}

static int compare_times(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Samples this thread while it watches the clock. Virtual machines may accept an event that then
 * never fires, or that brings no records. The gaps in the clock are what an interrupt costs. */
static struct error *run_trial(struct working_source *working)
{
    const struct shared_arrays *arrays = &working->programs.arrays;
    arrays->controls->on_trial = true;
    SCOPED(events_close) event_list events = {0};
    for (size_t i = 0; i < working->triggers.count; i++) {
        int event =
            event_open(working->triggers.items[i], (struct event_target){0},
                       MAX(TRIAL_PERIOD_NS, shortest_period_ns()), working->programs.tick_fd);
        if (event < 0)
            return sampling_refusal(errno, "open a perf event");
        vector_push(&events, event);
    }
    uint64_t gaps[TRIAL_INTERRUPTS], ticks = 0, spun_ns = 0;
    uint64_t before = clock_ns(CLOCK_MONOTONIC), last = before;
    size_t count = 0;
    while (count < TRIAL_INTERRUPTS && spun_ns < LONGEST_TRIAL_NS) {
        uint64_t seen = 0;
        for (uint32_t cpu = 0; cpu < arrays->channels.cpu_count; cpu++)
            seen += arrays->cpus[cpu].ticks;
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        if (seen != ticks)
            gaps[count++] = now - before; /* it came in this turn or the one before */
        spun_ns += MIN(now - last, MILLISECOND);
        ticks = seen;
        before = last;
        last = now;
    }
    events_close(&events);
    arrays->controls->on_trial = false;
    if (!count)
        return error_cure(error_new(shared_arrays_totals(arrays).drops[DROP_NO_RECORDS]
                                        ? "its interrupts brought no branch records"
                                        : "its events brought no interrupts"),
                          "Virtual machines may only pretend to have it. Try another --source.");
    qsort(gaps, count, sizeof *gaps, compare_times);
    working->interrupt_ns = gaps[count / 2];
    if (arrays->channels.source == SOURCE_HARDWARE)
        TRY(check_interrupt_allowance(KERNEL_SETTINGS, working->interrupt_ns));
    for (uint32_t cpu = 0; cpu < arrays->channels.cpu_count; cpu++)
        arrays->cpus[cpu] = (struct cpu_state){0};
    return NULL;
}

/* Asked first, since loading programs takes far longer. */
static struct error *find_triggers(enum source source, struct triggers *triggers)
{
    *triggers = (struct triggers){{cpu_clock}, 1};
    if (source != SOURCE_HARDWARE)
        return NULL;
    TRY(find_branch_counters(PERF_UNITS, arch_native()->taken_branch_event, triggers));
    /* With no program to attach, EBADF means that the event itself opened. */
    for (size_t i = 0; i < triggers->count; i++)
        if (event_open(triggers->items[i], (struct event_target){0}, SECOND, -1) < 0 &&
            errno != EBADF)
            return branch_counter_refusal(errno);
    return check_interrupt_allowance(KERNEL_SETTINGS, 0);
}

static struct error *try_build(struct working_source *working, enum source source,
                               enum program_build build, struct program_sizes sizes)
{
    size_t size = 0;
    const void *image = programs_image(build, &size);
    working->build = build;
    /* See bpf/atomics.h. */
    sizes.machine_for_each_cpu = build == PROGRAMS_PORTABLE && arch_native()->reorders_memory;
    programs_unload(&working->programs);
    TRY(programs_load(&working->programs, image, size, program_names[source], source, sizes));
    return run_trial(working);
}

/* The portable programs get their turn if the others fail, or cannot run ahead among threads. */
static struct error *try_source(struct working_source *working, enum source source,
                                struct program_sizes sizes)
{
    if (sizes.with_kernel && source == SOURCE_HARDWARE)
        return error_cure(error_new("it records only user code"), "Leave the source to sprofd.");
    TRY(find_triggers(source, &working->triggers));
    if (sizes.with_kernel)
        return check_kernel_sampling() ?: try_build(working, source, PROGRAMS_WITH_KERNEL, sizes);
    if (sizes.is_portable)
        return try_build(working, source, PROGRAMS_PORTABLE, sizes);
    auto_error struct error *error = try_build(working, source, PROGRAMS_CURRENT, sizes);
    if (error ? error->code == EPERM
              : source != SOURCE_RUNAHEAD || working->programs.arrays.controls->guards_reads)
        return TAKE(error);
    if (source == SOURCE_RUNAHEAD && arch_native()->reorders_memory)
        return error && error->code == ENOEXEC
                   ? error_cure(TAKE(error), "On arm64, run-ahead needs Linux 5.18 or later.")
                   : TAKE(error);
    return try_build(working, source, PROGRAMS_PORTABLE, sizes);
}

struct error *find_working_source(struct working_source *working, const enum source *only,
                                  struct program_sizes sizes)
{
    if (only)
        return error_prefix(try_source(working, *only, sizes), "source %s", source_names[*only]);
    auto_error struct error *failure = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(preferred); i++) {
        error_free(failure);
        failure = try_source(working, preferred[i], sizes);
        if (!failure || (failure->code == EPERM && preferred[i] != SOURCE_HARDWARE))
            break;
    }
    return TAKE(failure);
}
