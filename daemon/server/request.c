#include "daemon/server/request.h"

#include <errno.h>

#include "base/number.h"
#include "daemon/protocol/protocol.h"

#define INSPECT_TIMEOUT_NS (6 * SECOND)
#define START_TIMEOUT_NS (50 * SECOND)
#define LAST_COUNTS_TIMEOUT_NS (8 * SECOND)
/* A worker that takes longer is stuck, and the store's counts are the answer. */
#define DRAIN_TIMEOUT_NS SECOND
/* Draining costs CPU time of the budget, so users share one that is this recent. */
#define USERS_DRAIN_NS (250 * MILLISECOND)

enum stage { INSPECTING, DRAINING, STARTING, SAMPLING, FINISHING, STREAMING };

struct request {
    struct desk *desk;
    struct connection *connection;
    struct query query;
    enum stage stage;
    uint64_t ticket; /* of the answer that it waits for */
    sd_event_source *timer, *process_end;
    struct link link;
    struct delivery delivery;
};

void refuse(struct connection *connection, const char *name, struct error *error)
{
    json_t *parameters = json_pack("{s:o,s:o*}", "message", json_plain_text(error->message), "cure",
                                   error->cure ? json_plain_text(error->cure) : NULL);
    auto_free char *full_name = string_format(INTERFACE ".%s", name);
    connection_fail(connection, full_name, parameters);
    error_free(error);
}

void request_end(struct connection *connection)
{
    struct request *request = TAKE(connection->request);
    source_free(&request->timer);
    source_free(&request->process_end);
    link_close(&request->link);
    delivery_free(&request->delivery);
    free(request);
}

static void fail(struct request *request, const char *name, struct error *error)
{
    struct connection *connection = request->connection;
    request_end(connection);
    refuse(connection, name, error);
}

static void enter(struct request *request, enum stage stage, uint64_t timeout_ns)
{
    request->stage = stage;
    timer_restart(request->timer, timeout_ns);
}

static void stream(struct request *request)
{
    request->stage = STREAMING;
    source_free(&request->timer);
    source_free(&request->process_end);
    link_close(&request->link);
    connection_stream(request->connection);
}

static void stream_store(struct request *request)
{
    struct moment now = moment_now(&request->desk->boot);
    request->delivery.scan = scan_start(request->desk->feed->store, &request->query.filter, &now);
    stream(request);
}

static void drain(struct request *request)
{
    struct feed *feed = request->desk->feed;
    request->ticket = feed_drain(feed, request->connection->caller.sees_all ? 0 : USERS_DRAIN_NS);
    enter(request, DRAINING, DRAIN_TIMEOUT_NS);
    if (feed->drained >= request->ticket)
        stream_store(request);
}

/* Sampling on demand */

static void finish_sampling(struct request *request)
{
    source_free(&request->process_end);
    link_send(&request->link, &(struct message){MESSAGE_DRAIN, 1});
    enter(request, FINISHING, LAST_COUNTS_TIMEOUT_NS);
}

static int on_process_end(sd_event_source *source, int fd, uint32_t events, void *request)
{
    (void)source, (void)fd, (void)events;
    finish_sampling(request);
    return 0;
}

static void on_report(void *context, const struct report *report)
{
    (void)report;
    struct request *request = context;
    if (request->stage != STARTING)
        return;
    enter(request, SAMPLING, request->connection->hurried ? 0 : request->query.duration_ns);
    if (request->query.demand.count == 1)
        error_free(loop_watch(request->desk->loop, &request->process_end,
                              request->connection->pidfd, on_process_end, request));
}

static void on_counts(void *context, uint64_t ticket, int fd)
{
    struct request *request = context;
    SCOPED(segment_release_guard) struct segment *segment = NULL;
    struct error *error = fd < 0 ? NULL : segment_open(fd, "fresh counts", &segment);
    if (segment)
        scan_append(&request->delivery.scan, segment);
    if (error)
        fail(request, "Failed", error);
    else if (ticket)
        stream(request);
}

static void on_ended(void *request, struct error *error)
{
    fail(request, "Failed", error);
}

static void sample(struct request *request, const struct process *process)
{
    static const struct link_handlers handlers = {on_report, on_counts, on_ended};
    struct query *query = &request->query;
    struct demand *demand = &query->demand;
    if (demand->count > 1 && (uint64_t)demand->pids[0] != process->id.pid) {
        fail(request, "Failed",
             error_cure(error_new("the pids are of another pid namespace than the daemon's"),
                        "Name one process, or use sudo."));
        return;
    }
    demand->count = MAX(demand->count, 1);
    demand->pids[0] = (pid_t)process->id.pid;
    demand->with_children = query->with_children;
    demand->sees_all = request->connection->caller.sees_all;
    demand->uid = request->connection->caller.uid;
    request->delivery.scan.filter = query->filter;
    request->link = (struct link){.handlers = &handlers, .context = request};
    enter(request, STARTING, START_TIMEOUT_NS);
    struct error *error = link_open(&request->link, request->desk->loop, request->desk->supervisor,
                                    demand, request->connection->pidfd);
    if (error)
        fail(request, "Failed", error);
}

void request_hurry(struct connection *connection)
{
    struct request *request = connection->request;
    if (request->stage == SAMPLING)
        finish_sampling(request);
}

bool desk_sampling_is_taken(const struct desk *desk, uid_t uid)
{
    uint64_t users = 0;
    vector_for_each (connection, &desk->listener.connections) {
        const struct request *request = (*connection)->request;
        if (!request || !request->query.duration_ns || request->stage == STREAMING)
            continue;
        if ((*connection)->caller.uid == uid)
            return true;
        users++;
    }
    return users >= desk->settings->on_demand_users;
}

/* The stages before streaming */

static void on_process(struct request *request, const struct process_tree *tree)
{
    const struct caller *caller = &request->connection->caller;
    if (!caller->sees_all && !process_is_visible(&tree->root, caller->uid)) {
        fail(request, "PermissionDenied",
             error_cure(error_new("the process is another user's, or is protected as setuid "
                                  "programs are"),
                        "Use sudo, or join the group '%s'.", request->desk->settings->group));
        return;
    }
    if (request->query.duration_ns) {
        sample(request, &tree->root);
        return;
    }
    struct filter *filter = &request->query.filter;
    filter->process = tree->root.id;
    filter->with_children = request->query.with_children;
    filter->descendants.count = tree->count;
    memcpy(filter->descendants.items, tree->descendants,
           filter->descendants.count * sizeof *tree->descendants);
    drain(request);
}

static int on_timer(sd_event_source *source, uint64_t time, void *context)
{
    (void)source, (void)time;
    struct request *request = context;
    if (request->stage == DRAINING)
        stream_store(request);
    else if (request->stage == SAMPLING)
        finish_sampling(request);
    else
        fail(request, "Failed",
             error_cure(error_new("the daemon gave up waiting for the process"),
                        "Check that its file systems respond, and try again."));
    return 0;
}

void request_start(struct desk *desk, struct connection *connection, const struct query *query)
{
    struct request *request = connection->request = NEW(struct request);
    *request = (struct request){desk, connection, *query, INSPECTING, ++desk->last_ticket};
    request->delivery.encoding = !query->with_counts ? COUNTS_NONE
                                 : query->is_raw     ? COUNTS_RAW
                                                     : COUNTS_BASE64;
    request->delivery.with_outside = query->with_outside;
    request->query.filter.one_user = !connection->caller.sees_all;
    request->query.filter.uid = connection->caller.uid;
    struct error *error =
        loop_timer(desk->loop, &request->timer, INSPECT_TIMEOUT_NS, on_timer, request);
    if (error)
        fail(request, "Failed", error);
    else if (!query->by_process)
        drain(request);
    else if (!message_send(
                 desk->supervisor,
                 &(struct message){MESSAGE_INSPECT, request->ticket,
                                   .with_children = query->with_children && !query->duration_ns},
                 connection->pidfd, -1))
        fail(request, "Busy", error_cure(error_new("the daemon is busy"), "Try again."));
}

void desk_on_answer(struct desk *desk, const struct message *answer)
{
    vector_for_each (connection, &desk->listener.connections) {
        struct request *request = (*connection)->request;
        if (!request || request->stage != INSPECTING || request->ticket != answer->ticket)
            continue;
        if (answer->kind == MESSAGE_PROCESS)
            on_process(request, &answer->tree);
        else
            fail(request, "Failed", failure_error(&answer->failure));
    }
}

void desk_on_drained(struct desk *desk)
{
    vector_for_each (connection, &desk->listener.connections) {
        struct request *request = (*connection)->request;
        if (request && request->stage == DRAINING && request->ticket <= desk->feed->drained)
            stream_store(request);
    }
}

void request_produce(struct connection *connection)
{
    struct request *request = connection->request;
    bool done = false;
    struct error *error =
        delivery_advance(&request->delivery, request->desk->feed->store, connection, &done);
    if (error) {
        fail(request, "Failed", error);
    } else if (done) {
        request_end(connection);
        connection_reply(connection, json_object(), false);
    }
}
