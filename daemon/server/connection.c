#include "daemon/server/connection.h"

#include <errno.h>
#include <sys/socket.h>

#include "daemon/protocol/descriptors.h"

/* One turn of the loop gives a connection this much time and about this much output. */
#define TURN_NS (2 * MILLISECOND)
enum { TURN_BYTES = 64 << 10 };

enum outcome { GOES_ON, ENDED, FAULT };

bool connection_awaits_room(const struct connection *connection)
{
    return connection->output.count;
}

bool connection_awaits_call(const struct connection *connection)
{
    return connection->state == CONNECTION_READING && !connection->output.count;
}

static const uint8_t *end_of_call(const struct connection *connection)
{
    const struct buffer *input = &connection->input;
    return input->count ? memchr(input->items, 0, input->count) : NULL;
}

static void update_interest(struct connection *connection)
{
    uint32_t events = EPOLLOUT;
    if (connection_awaits_call(connection) && !end_of_call(connection))
        events = EPOLLIN;
    else if (connection->state == CONNECTION_WAITING && !connection->output.count)
        events = connection->hurried ? 0 : EPOLLRDHUP;
    sd_event_source_set_io_events(connection->io, events);
}

static void note_activity(struct connection *connection)
{
    connection->active_ns = clock_ns(CLOCK_MONOTONIC);
    timer_restart(connection->deadline, PATIENCE_SECONDS * SECOND);
}

void connection_send(struct connection *connection, const void *bytes, size_t size)
{
    if (!connection->output.count)
        note_activity(connection);
    if (!connection->silent)
        buffer_append(&connection->output, bytes, size);
}

static int send_json_text(const char *text, size_t size, void *connection)
{
    connection_send(connection, text, size);
    return 0;
}

static void queue(struct connection *connection, json_t *reply, bool last)
{
    json_dump_callback(reply, send_json_text, connection, JSON_COMPACT);
    connection_send(connection, "", 1);
    json_decref(reply);
    if (last) {
        connection->state = CONNECTION_READING;
        close_guard(&(int){take_fd(&connection->pidfd)});
    }
    update_interest(connection);
}

void connection_reply(struct connection *connection, json_t *parameters, bool continues)
{
    json_t *reply = json_pack("{s:o}", "parameters", parameters);
    if (continues)
        json_object_set_new(reply, "continues", json_true());
    queue(connection, reply, !continues);
}

void connection_fail(struct connection *connection, const char *name, json_t *parameters)
{
    queue(connection, json_pack("{s:s,s:o}", "error", name, "parameters", parameters), true);
}

void connection_stream(struct connection *connection)
{
    connection->state = CONNECTION_STREAMING;
    update_interest(connection);
}

/* Asking for signal 0 touches no file system, whatever the descriptor is. */
static bool is_pidfd(int fd)
{
    return !pidfd_send_signal(fd, 0, NULL, 0) || errno == EPERM || errno == ESRCH ||
           errno == EINVAL;
}

static enum outcome receive(struct connection *connection)
{
    struct buffer *input = &connection->input;
    uid_t uid = connection->caller.uid;
    bool takes_fd = connection->pidfd < 0 && closers_has_room(connection->closers, uid);
    int fd = -1;
    vector_reserve(input, REQUEST_MAX_BYTES - input->count);
    impatience_begin();
    ssize_t got = receive_with_descriptors(connection->fd, input->items + input->count,
                                           REQUEST_MAX_BYTES - input->count, &fd, takes_fd);
    impatience_end();
    if (got <= 0)
        return got && (errno == EAGAIN || errno == EINTR) ? GOES_ON : ENDED;
    input->count += (size_t)got;
    if (fd >= 0 && !is_pidfd(fd)) {
        closers_close(connection->closers, fd, uid);
        return FAULT;
    }
    if (fd >= 0)
        connection->pidfd = fd;
    return input->count == REQUEST_MAX_BYTES && !end_of_call(connection) ? FAULT : GOES_ON;
}

static enum outcome dispatch(struct connection *connection)
{
    struct buffer *input = &connection->input;
    size_t size = (size_t)(end_of_call(connection) - input->items);
    json_auto_t *message =
        json_loadb((const char *)input->items, size, JSON_REJECT_DUPLICATES, NULL);
    input->count -= size + 1;
    memmove(input->items, input->items + size + 1, input->count);

    json_auto_t *none = json_object();
    struct call call = {.parameters = none};
    int more = 0, oneway = 0;
    if (json_unpack(message, "{s:s,s?o,s?b,s?b}", "method", &call.method, "parameters",
                    &call.parameters, "more", &more, "oneway", &oneway) ||
        !json_is_object(call.parameters))
        return FAULT;
    call.more = more;
    connection->silent = oneway;
    connection->state = CONNECTION_WAITING;
    connection->handlers->call(connection->context, connection, &call);
    return GOES_ON;
}

static enum outcome transmit(struct connection *connection)
{
    struct buffer *output = &connection->output;
    ssize_t sent = send(connection->fd, output->items + connection->sent,
                        output->count - connection->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN || errno == EINTR ? GOES_ON : ENDED;
    note_activity(connection);
    if ((connection->sent += (size_t)sent) == output->count) {
        vector_free(output);
        connection->sent = 0;
    }
    return GOES_ON;
}

static enum outcome take_turn(struct connection *connection)
{
    enum outcome outcome = GOES_ON;
    if (connection_awaits_call(connection) && !end_of_call(connection))
        outcome = receive(connection);
    if (outcome == GOES_ON && connection_awaits_call(connection) && end_of_call(connection))
        outcome = dispatch(connection);
    if (outcome != GOES_ON)
        return outcome;
    uint64_t until = clock_ns(CLOCK_MONOTONIC) + TURN_NS;
    while (connection->state == CONNECTION_STREAMING && connection->output.count < TURN_BYTES &&
           clock_ns(CLOCK_MONOTONIC) < until)
        connection->handlers->produce(connection->context, connection);
    return connection->output.count ? transmit(connection) : GOES_ON;
}

void connection_advance(struct connection *connection)
{
    enum outcome outcome = take_turn(connection);
    if (outcome == GOES_ON)
        update_interest(connection);
    else
        connection->handlers->closing(connection->context, connection, outcome == FAULT);
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *context)
{
    (void)source, (void)fd;
    struct connection *connection = context;
    if (events & (EPOLLHUP | EPOLLERR)) {
        connection->handlers->closing(connection->context, connection, false);
        return 0;
    }
    if (events & EPOLLRDHUP && connection->state == CONNECTION_WAITING) {
        connection->hurried = true;
        connection->handlers->hurry(connection->context, connection);
    }
    connection_advance(connection);
    return 0;
}

static int on_deadline(sd_event_source *source, uint64_t time, void *context)
{
    (void)source, (void)time;
    struct connection *connection = context;
    if (connection_awaits_call(connection) || connection_awaits_room(connection))
        connection->handlers->closing(connection->context, connection, true);
    return 0;
}

struct error *connection_new(sd_event *loop, const struct connection *model,
                             struct connection **connection)
{
    SCOPED(connection_free_guard) struct connection *made = NEW(struct connection);
    *made = *model;
    made->pidfd = -1;
    made->active_ns = clock_ns(CLOCK_MONOTONIC);
    TRY(loop_watch(loop, &made->io, made->fd, on_io, made));
    TRY(loop_timer(loop, &made->deadline, PATIENCE_SECONDS * SECOND, on_deadline, made));
    *connection = TAKE(made);
    return NULL;
}

void connection_free(struct connection *connection)
{
    source_free(&connection->io);
    source_free(&connection->deadline);
    close_guard(&connection->pidfd);
    impatience_begin();
    close(connection->fd);
    impatience_end();
    vector_free(&connection->input);
    vector_free(&connection->output);
    free(connection);
}
