#include "collect/collector.h"

#include <bpf/libbpf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/number.h"
#include "collect/code_cache.h"
#include "collect/mapped_file.h"
#include "collect/thunks.h"

/* For one poll, so that the caller is heard even while traces come as fast as they are read. */
enum { MAX_RECORDS_AT_ONCE = 1024 };

enum { MAX_EXTRA_TRANSLATIONS = 20 };

struct collector {
    struct collector_settings settings;
    struct shared_arrays arrays;
    struct ring_buffer *ring;
    struct code_files files;
    struct code_cache cache;
    struct tally tally;
    struct statistics statistics;
    unsigned records_left;
};

static void note_trace(struct statistics *statistics, const struct trace *trace)
{
    statistics->traces++;
    statistics->branches += trace->branch_count;
    statistics->instructions += trace->instructions;
    statistics->cpu_ns += trace->period_ns - trace->shortfall_ns;
    statistics->ends[trace->end]++;
    statistics->tick_histogram[MIN(trace->tick_ns / MICROSECOND, TICK_HISTOGRAM_SIZE - 1)]++;
}

/* A trace names only the first code that it lacked. One that ran out of time has lacked more. */
static void translate_for(struct collector *collector, const struct trace *trace)
{
    const struct code_file *file = code_files_find(&collector->files, location_file(trace->wanted));
    if (!file || !file->elf)
        return;
    code_cache_add(&collector->cache, file, location_offset(trace->wanted), trace->needs_wanted);
    unsigned left = trace->end == END_TIME ? MAX_EXTRA_TRANSLATIONS : 0;
    for (uint32_t i = 0; left && i < trace->branch_count; i++) {
        location target = trace->branches[i].to;
        if (location_file(target) == file->number)
            left -= code_cache_add(&collector->cache, file, location_offset(target), false);
    }
}

/* Where processes are sampled too, its time also counts as theirs. */
static void add_kernel_trace(struct collector *collector, const struct trace *trace)
{
    const volatile struct controls *controls = collector->arrays.controls;
    struct trace direct;
    pass_over_thunks(&collector->files, controls->thunks, trace, &direct);
    tally_add(&collector->tally, &collector->files, &direct);
    if (!controls->kernel_only && *trace->owner.executable)
        tally_add_outside(&collector->tally,
                          &(struct outside_tick){RECORD_OUTSIDE, DROP_KERNEL, trace->shortfall_ns,
                                                 trace->period_ns, trace->owner});
}

static void handle_trace(struct collector *collector, const struct trace *trace)
{
    note_trace(&collector->statistics, trace);
    if (collector->settings.see_trace)
        collector->settings.see_trace(collector->settings.context, trace);
    if (trace->kind & RECORD_IN_KERNEL)
        add_kernel_trace(collector, trace);
    else
        tally_add(&collector->tally, &collector->files, trace);
    if (trace->wanted)
        translate_for(collector, trace);
}

static int handle_record(void *context, void *record, size_t size)
{
    (void)size;
    struct collector *collector = context;
    int kind = *(const uint16_t *)record & ~RECORD_IN_KERNEL;
    if (kind == RECORD_TRACE || kind == RECORD_TIMER_SAMPLE)
        handle_trace(collector, record);
    else if (kind == RECORD_OUTSIDE)
        tally_add_outside(&collector->tally, record);
    else if (code_files_note(&collector->files, record))
        collector->settings.want_file(collector->settings.context, record);
    return --collector->records_left ? 0 : -EAGAIN;
}

struct error *collector_new(const struct channels *channels,
                            const struct collector_settings *settings, struct collector **collector)
{
    SCOPED(collector_free_guard) struct collector *made = NEW(struct collector);
    made->settings = *settings;
    tally_init(&made->tally, channels->source, settings->merges_owners);
    TRY(shared_arrays_map(&made->arrays, channels));
    code_files_init(&made->files, &made->arrays);
    code_cache_init(&made->cache, &made->arrays);
    if (!(made->ring = ring_buffer__new(channels->fds[CHANNEL_RING], handle_record, made, NULL)))
        return error_system(errno, "cannot map the ring buffer");
    *collector = TAKE(made);
    return NULL;
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    ring_buffer__free(collector->ring);
    tally_free(&collector->tally);
    code_files_free(&collector->files);
    shared_arrays_unmap(&collector->arrays);
    free(collector);
}

int collector_fd(const struct collector *collector)
{
    return ring_buffer__epoll_fd(collector->ring);
}

bool collector_poll(struct collector *collector)
{
    uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    collector->records_left = MAX_RECORDS_AT_ONCE;
    ring_buffer__consume(collector->ring);
    collector->statistics.collector_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    return collector->records_left;
}

void collector_supply_file(struct collector *collector, uint32_t number, int fd, const char *path,
                           uid_t path_viewer)
{
    code_files_supply(&collector->files, number, fd, path, path_viewer);
}

void collector_fetch_file(struct collector *collector, const struct file_request *request)
{
    auto_free char *path = NULL;
    auto_close int fd = open_requested_file(request, &path);
    if (fd >= 0)
        collector_supply_file(collector, request->file, fd, path, 0);
}

void collector_drain(struct collector *collector, counts_receiver *receive, void *context)
{
    tally_drain(&collector->tally, &collector->files, receive, context);
}

void collector_expire_files(struct collector *collector, uint64_t idle_ns)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    code_files_expire(&collector->files, now - MIN(now, idle_ns));
}

const struct code_file *collector_file(const struct collector *collector, uint32_t number)
{
    return code_files_find(&collector->files, number);
}

const struct statistics *collector_statistics(struct collector *collector)
{
    struct statistics *statistics = &collector->statistics;
    struct cpu_state totals = shared_arrays_totals(&collector->arrays);
    statistics->ticks = totals.ticks;
    statistics->locked_ticks = totals.locked_ticks;
    statistics->paused_ns = totals.paused_ns;
    statistics->tick_ns = totals.tick_ns;
    statistics->period_ns = collector->arrays.controls->period_ns;
    statistics->timer_ns = collector->arrays.controls->timer_ns;
    statistics->translated_bytes = collector->cache.translated_bytes;
    statistics->times_emptied = collector->cache.times_emptied;
    statistics->pending_entries = collector->tally.entries;
    for (size_t drop = 0; drop < DROP_COUNT; drop++)
        statistics->drops[drop] = totals.drops[drop] + collector->tally.drops[drop];
    return statistics;
}
