/* The store as upload sees it, from another process than the daemon: a spool of flushes that are
 * claimed, then sent. A claim is on disk before anything of it is sent, and it is handed out again
 * until it is settled, under the same id. */
#pragma once

#include "store/marks.h"

struct outbox {
    struct folder folder; /* its segments are all that there were at the last claim */
    struct marks marks;
    int turn;      /* keeps other uploads out */
    uint64_t goal; /* the newest flush when it was opened */
};

/* Waits for any other upload to end. `report` is told of counts that can no longer be sent.
 * `path` must outlive the outbox. */
MUST_CHECK struct error *outbox_open(const char *path, damage_reporter *report, void *context,
                                     struct outbox **outbox);
void outbox_free(struct outbox *outbox);
DEFINE_GUARD(struct outbox *, outbox_free)

/* Claims the oldest unsent segments of about one UTC day, unless a claim is still open.
 * `claimed` is false once all is sent. */
MUST_CHECK struct error *outbox_claim(struct outbox *outbox, bool *claimed);

bool outbox_has_claimed(const struct outbox *outbox, const struct segment *segment);

/* Notes that the claimed flushes are sent. */
MUST_CHECK struct error *outbox_settle(struct outbox *outbox);
