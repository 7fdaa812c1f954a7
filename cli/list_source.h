/* What `sprofd list` reads: the builds that the daemon, or a fleet's bucket, has counts of. */
#pragma once

#include "cli/remote_options.h"
#include "counts/steadiness.h"
#include "daemon/protocol/build_totals.h"

struct list_source {
    char *service; /* as it is stored; NULL for all */
    uint64_t since_ns;
    const char *url;     /* NULL for the daemon */
    struct fleet *fleet; /* likewise */
    struct selection selection;
    build_total_list builds; /* with those that stand for time outside files */
};

/* `source` must be zeroed, and `remote` must outlive it. */
MUST_CHECK struct error *list_source_open(struct list_source *source,
                                          const struct remote_options *remote, const char *service,
                                          uint64_t since_ns);

/* Also a scope guard. */
void list_source_close(struct list_source *source);

/* The daemon decides by the question whether users' counts are left out, so the builds that it
 * gives for one service can differ from that service's in the whole list. `builds` stays empty if
 * the whole list will do. */
MUST_CHECK struct error *list_source_of_service(const struct list_source *source,
                                                const char *service, build_total_list *builds);

/* Of the build's counts within one of its services, or with NULL of all that are listed. */
MUST_CHECK struct error *list_source_steadiness(const struct list_source *source,
                                                const struct build_total *build,
                                                const struct service_share *service,
                                                struct steadiness *steadiness);
