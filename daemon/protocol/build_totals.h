/* What a daemon holds: the records of its reply, added up by build. */
#pragma once

#include "daemon/protocol/client.h"

struct service_share {
    char *name;
    struct totals totals;
};

struct build_total {
    struct build_id id;
    char *
        path; /* the last at which it was seen, as plain text; empty if the caller may not see it */
    bool executable;
    struct totals totals;
    VECTOR(struct service_share) services; /* by descending CPU time */
    struct counts counts;                  /* empty in a list */
    size_t hosts;                          /* 0 unless it is a fleet's */
    uint64_t end_ns;                       /* of a fleet's counts, by the wall clock */
};

/* By descending CPU time. Zeroed, it is empty. */
typedef VECTOR(struct build_total) build_total_list;

MUST_CHECK struct error *build_totals_fetch(const struct client_call *call,
                                            build_total_list *builds);

/* Puts the builds, and the services of each, in order. */
void build_totals_sort(build_total_list *builds);

/* Also a scope guard. */
void build_totals_free(build_total_list *builds);

/* The parameters of List and Dump. Each argument may be NULL or 0. A service may have its
 * ".service". */
json_t *query_parameters(bool by_process, const struct build_id *id, const char *service,
                         uint64_t since_ns);
