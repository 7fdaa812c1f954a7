#include "daemon/sampling/worker.h"

#include <malloc.h>

#include "base/invoker.h"
#include "collect/collector.h"
#include "collect/program_set.h"
#include "daemon/loop.h"
#include "daemon/message.h"
#include "daemon/sampling/favour.h"
#include "daemon/sampling/labeller.h"
#include "daemon/service.h"
#include "daemon/spawn.h"

#define BATCH_NS (10 * SECOND)
#define FILE_IDLE_NS (60 * SECOND)

enum {
    BUDGET_BYTES_PER_ENTRY =
        1024,                /* an entry takes about a sixth of that until it is handed over */
    MEMORY_LIMIT_FACTOR = 2, /* past which a file must have led the worker astray */
    MAX_POLLS_PER_DRAIN = 16,
};

struct worker {
    const struct worker_start *start;
    struct settings settings;
    struct boot_id boot;
    struct collector *collector;
    struct labeller labeller;
    struct favour favour;
    struct moment batch_start;
    uint64_t files_full;
};

static void name_suspect(struct worker_status *status, const struct code_file *file,
                         const char *path)
{
    status->has_file = file;
    if (!file)
        return;
    status->file = file->key;
    snprintf(status->path, sizeof status->path, "%s", path);
}

static void want_file(void *context, const struct file_request *request)
{
    const struct worker *worker = context;
    message_send(worker->start->warden, &(struct message){MESSAGE_OPEN, .file = *request}, -1, -1);
}

/* The collector goes on to read the file whose code the trace wants. */
static void see_trace(void *context, const struct trace *trace)
{
    struct worker *worker = context;
    worker->start->status->has_file = false;
    labeller_note_owner(&worker->labeller, &trace->owner);
    const struct code_file *file =
        trace->wanted ? collector_file(worker->collector, location_file(trace->wanted)) : NULL;
    if (file && file->elf)
        name_suspect(worker->start->status, file, file->elf->path);
}

static bool poll_ring(struct worker *worker)
{
    bool emptied = collector_poll(worker->collector);
    worker->start->status->has_file = false;
    worker->start->status->heartbeats++;
    return emptied;
}

static void take_file(struct worker *worker, struct received *received)
{
    const struct message *message = &received->message;
    uint32_t number = (uint32_t)message->ticket;
    name_suspect(worker->start->status, collector_file(worker->collector, number), message->path);
    collector_supply_file(worker->collector, number, received->fds[0], message->path,
                          message->viewer);
    received_close(received);
    worker->start->status->has_file = false;
}

/* While the kernel's table of files overflows, only those in use right now keep their place. */
static void expire_files(struct worker *worker)
{
    uint64_t files_full = collector_statistics(worker->collector)->drops[DROP_FILES_FULL];
    collector_expire_files(worker->collector,
                           files_full > worker->files_full ? SECOND : FILE_IDLE_NS);
    worker->files_full = files_full;
}

static void take_counts(void *context, const struct drained_counts *drained)
{
    struct worker *worker = context;
    if (!labeller_keeps(&worker->labeller, drained))
        return;
    favour_add(&worker->favour, drained);
    labeller_add(&worker->labeller, drained);
}

/* The ticks of other sources cost little more than their interrupt, which cannot be saved. */
static void review_favour(struct worker *worker)
{
    const struct channels *channels = &worker->start->channels;
    SCOPED(vector_free) program_list well_sampled = {0};
    if (!favour_review(&worker->favour, clock_ns(CLOCK_MONOTONIC), &well_sampled) ||
        worker->start->on_demand || channels->source != SOURCE_RUNAHEAD)
        return;
    program_set_clear(channels->fds[CHANNEL_WELL_SAMPLED]);
    vector_for_each (program, &well_sampled)
        program_set_add(channels->fds[CHANNEL_WELL_SAMPLED], program);
}

/* A ticket of 0 is the worker's own idea. */
static void hand_over(struct worker *worker, uint64_t ticket)
{
    struct worker_status *status = worker->start->status;
    struct labeller *labeller = &worker->labeller;
    collector_drain(worker->collector, take_counts, worker);
    review_favour(worker);
    struct period period = {worker->batch_start.wall_ns, moment_now(&worker->boot)};
    bool has_counts = labeller->batch.entries.count;
    auto_close int segment = -1;
    auto_error struct error *error =
        has_counts ? batch_write(&labeller->batch, &period, &segment) : NULL;
    status->excluded_traces = labeller->excluded_traces;
    bool sent =
        (has_counts || ticket) &&
        message_send(worker->start->warden, &(struct message){MESSAGE_COUNTS, ticket}, segment, -1);
    status->lost_batches += has_counts && (error || !sent);
    worker->batch_start = period.end;
    labeller_reset(labeller);
    expire_files(worker);
    malloc_trim(0);
}

static void collect(struct worker *worker)
{
    poll_ring(worker);
    const struct statistics *statistics = collector_statistics(worker->collector);
    if (statistics->pending_entries > worker->settings.memory_bytes / BUDGET_BYTES_PER_ENTRY ||
        clock_ns(CLOCK_BOOTTIME) - worker->batch_start.boot_ns >= BATCH_NS)
        hand_over(worker, 0);
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *worker)
{
    (void)source, (void)fd, (void)events;
    collect(worker);
    return 0;
}

static int on_timer(sd_event_source *source, uint64_t time, void *context)
{
    (void)time;
    struct worker *worker = context;
    collect(worker);
    worker->start->status->statistics = *collector_statistics(worker->collector);
    timer_restart(source, worker->start->interval_ns);
    return 0;
}

static void configure(struct worker *worker, const struct settings *settings)
{
    if (!service_rules_equal(&worker->settings, settings))
        program_set_clear(worker->start->channels.fds[CHANNEL_EXCLUDED]);
    worker->settings = *settings;
}

static int on_warden(sd_event_source *source, int fd, uint32_t events, void *context)
{
    (void)events;
    struct worker *worker = context;
    SCOPED(received_close) struct received received = NOTHING_RECEIVED;
    const struct message *message = &received.message;
    if (!message_receive(fd, &received))
        return sd_event_exit(sd_event_source_get_event(source), 0);
    if (message->kind == MESSAGE_FILE) {
        take_file(worker, &received);
    } else if (message->kind == MESSAGE_SETTINGS) {
        configure(worker, &message->settings);
    } else if (message->kind == MESSAGE_DRAIN) {
        for (int polls = 0; polls < MAX_POLLS_PER_DRAIN && !poll_ring(worker); polls++)
            continue;
        hand_over(worker, message->ticket);
    }
    return 0;
}

struct error *worker_run(const struct worker_start *start)
{
    struct worker worker = {.start = start, .settings = start->settings};
    worker.labeller = labeller_new(&worker.settings, start->lookups, start->on_demand,
                                   start->channels.fds[CHANNEL_EXCLUDED]);
    worker.favour = favour_new(clock_ns(CLOCK_MONOTONIC));
    worker.labeller.excluded_traces = start->status->excluded_traces;
    TRY(boot_id_read(&worker.boot));
    worker.batch_start = moment_now(&worker.boot);
    TRY(spawn_drop_privileges_but_bpf(NOBODY, NOBODY, start->channels.fds[CHANNEL_FILES]));
    TRY(spawn_confine(MEMORY_LIMIT_FACTOR * start->settings.memory_bytes));

    sd_event *loop = NULL;
    TRY(collector_new(&start->channels, &(struct collector_settings){want_file, see_trace, &worker},
                      &worker.collector));
    TRY(loop_check(sd_event_new(&loop)));
    TRY(loop_watch(loop, NULL, collector_fd(worker.collector), on_ring, &worker));
    TRY(loop_watch(loop, NULL, start->warden, on_warden, &worker));
    TRY(loop_timer(loop, NULL, 0, on_timer, &worker));
    return loop_check(sd_event_loop(loop));
}
