#include "daemon/protocol/client.h"

#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "daemon/protocol/descriptors.h"

/* A daemon with no place left closes the connection, and one that is restarting loses it. */
enum { ATTEMPTS = 8, FIRST_PAUSE_US = 20000, TIMEOUT_SECONDS = 60, READ_BYTES = 256 << 10 };
enum { REPLY_MAX_BYTES = COUNTS_MAX_BYTES };

struct client {
    const struct client_call *call;
    int fd, hurry_fd;
    struct buffer input;
    size_t start, searched; /* of the next reply within `input`, and of the search for its end */
};

static void client_close(struct client *client)
{
    close_guard(&(int){take_fd(&client->fd)});
    vector_free(&client->input);
    client->start = client->searched = 0;
}

static struct error *lost(int code)
{
    return error_cure(
        error_system(code, "the daemon at %s did not finish its reply", socket_path()),
        "Try again. If it goes on, see 'journalctl -u sprofd'.");
}

static struct error *not_understood(void)
{
    return error_cure(error_new("what listens at %s does not answer as sprofd does", socket_path()),
                      "Check SPROFD_SOCKET, and restart the daemon after an upgrade.");
}

static struct error *cannot_connect(int code)
{
    if (code != ENOENT && code != ECONNREFUSED)
        return error_system(code, "cannot connect to %s", socket_path());
    struct error *error = error_new("no daemon is listening at %s", socket_path());
    error->code = ENOTCONN;
    return error_cure(error, "Start it with 'sudo systemctl enable --now sprofd', or name its "
                             "socket in SPROFD_SOCKET.");
}

static struct error *send_call(struct client *client, bool more)
{
    struct sockaddr_un address;
    TRY(socket_address(socket_path(), &address));
    client->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
    if (client->fd < 0 ||
        setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) ||
        connect(client->fd, (const struct sockaddr *)&address, sizeof address))
        return cannot_connect(errno);

    const struct client_call *call = client->call;
    json_auto_t *message = json_pack("{s:s+,s:O*,s:b}", "method", INTERFACE ".", call->method,
                                     "parameters", call->parameters, "more", more);
    auto_free char *text = json_dumps(message, JSON_COMPACT);
    if (send_with_descriptors(client->fd, text, strlen(text) + 1, &call->pidfd, 1, 0) < 0)
        return lost(errno == EPIPE ? ECONNRESET : errno);
    return NULL;
}

static struct error *await_input(struct client *client)
{
    int timeout_ms = (int)((client->call->work_ns + TIMEOUT_SECONDS * SECOND) / MILLISECOND);
    for (;;) {
        struct pollfd fds[] = {{client->fd, POLLIN}, {client->hurry_fd, POLLIN}};
        int ready = poll(fds, ARRAY_SIZE(fds), timeout_ms);
        if (!ready || (ready < 0 && errno != EINTR))
            return lost(ready ? errno : ETIMEDOUT);
        if (fds[0].revents)
            return NULL;
        if (fds[1].revents) {
            shutdown(client->fd, SHUT_WR);
            client->hurry_fd = -1;
        }
    }
}

static struct error *read_more(struct client *client)
{
    struct buffer *input = &client->input;
    if (client->start)
        memmove(input->items, input->items + client->start, input->count - client->start);
    client->searched = input->count -= client->start;
    client->start = 0;
    if (input->count > REPLY_MAX_BYTES)
        return not_understood();
    TRY(await_input(client));
    vector_reserve(input, READ_BYTES);
    ssize_t got = read(client->fd, input->items + input->count, READ_BYTES);
    if (got <= 0)
        return lost(got ? errno : ECONNRESET);
    input->count += (size_t)got;
    return NULL;
}

static struct error *error_from_reply(const char *name, const json_t *parameters)
{
    const char *message = json_string_value(json_object_get(parameters, "message"));
    const char *cure = json_string_value(json_object_get(parameters, "cure"));
    if (!message)
        return error_prefix(not_understood(), "%s", name);
    struct error *error = error_new("%s", message);
    error->code = !strcmp(name, INTERFACE ".PermissionDenied") ? EACCES
                  : !strcmp(name, INTERFACE ".Busy")           ? EBUSY
                                                               : 0;
    return cure ? error_cure(error, "%s", cure) : error;
}

static struct error *next_reply(struct client *client, json_t **parameters, bool *continues)
{
    const struct buffer *input = &client->input;
    while (client->searched == input->count ||
           !memchr(input->items + client->searched, 0, input->count - client->searched))
        TRY(read_more(client));
    const char *text = (const char *)input->items + client->start;
    client->searched = client->start += strlen(text) + 1;
    json_auto_t *reply = json_loads(text, 0, NULL);
    json_t *content = json_object_get(reply, "parameters");
    const char *failure = json_string_value(json_object_get(reply, "error"));
    if (failure)
        return error_from_reply(failure, content);
    if (!json_is_object(content))
        return not_understood();
    *continues = json_is_true(json_object_get(reply, "continues"));
    *parameters = json_incref(content);
    return NULL;
}

static struct error *first_reply(struct client *client, bool more, json_t **parameters,
                                 bool *continues)
{
    for (unsigned attempt = 1;; attempt++) {
        auto_error struct error *error = send_call(client, more);
        if (!error)
            error = next_reply(client, parameters, continues);
        if (!error || error->code != ECONNRESET || attempt == ATTEMPTS)
            return TAKE(error);
        client_close(client);
        usleep((useconds_t)FIRST_PAUSE_US << (attempt - 1));
    }
}

struct error *client_ask(const struct client_call *call, json_t **reply)
{
    SCOPED(client_close) struct client client = {call, -1, call->hurry_fd};
    return first_reply(&client, false, reply, &(bool){false});
}

static struct error *deliver(struct client *client, json_t *parameters, bool with_counts,
                             record_receiver *receive, void *context)
{
    struct record record;
    if (!record_from_json(json_object_get(parameters, "record"), &record))
        return not_understood();
    size_t size = with_counts ? record.size : 0;
    while (client->input.count - client->start < size)
        TRY(read_more(client));
    struct cursor file = cursor_over(client->input.items + client->start, size);
    client->searched = client->start += size;
    return receive(context, &record, file);
}

struct error *client_records(const struct client_call *call, record_receiver *receive,
                             void *context)
{
    bool with_counts = strcmp(call->method, "List") != 0;
    json_auto_t *raw = json_pack("{s:o*}", "raw", with_counts ? json_true() : NULL);
    json_object_update(raw, call->parameters);
    struct client_call raw_call = *call;
    raw_call.parameters = raw;
    SCOPED(client_close) struct client client = {&raw_call, -1, call->hurry_fd};
    json_auto_t *parameters = NULL;
    bool continues = false;
    TRY(first_reply(&client, true, &parameters, &continues));
    while (continues) {
        TRY(deliver(&client, parameters, with_counts, receive, context));
        json_decref(TAKE(parameters));
        TRY(next_reply(&client, &parameters, &continues));
    }
    return NULL;
}
