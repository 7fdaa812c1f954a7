/* The client's side of the socket: one call, and its replies. An error's code is ENOTCONN if no
 * daemon is listening, EACCES if it denies the call, and EBUSY if it wants it later. */
#pragma once

#include "daemon/protocol/protocol.h"

struct client_call {
    const char *method; /* without the interface */
    json_t *parameters; /* may be NULL; stays the caller's */
    int pidfd;          /* to send along, or -1 */
    int hurry_fd;       /* once it can be read, the daemon is told to finish; or -1 */
    uint64_t work_ns;   /* how long the daemon is expected to take */
};

/* For a method with one reply. The caller releases its parameters. */
MUST_CHECK struct error *client_ask(const struct client_call *call, json_t **reply);

/* `file` is the record's counts file, or empty in a list. Both last only for the call. */
typedef struct error *record_receiver(void *context, const struct record *record,
                                      struct cursor file);

/* For a method that replies with records. It asks for any counts raw. */
MUST_CHECK struct error *client_records(const struct client_call *call, record_receiver *receive,
                                        void *context);
