/* One build's counts from the whole fleet. Hosts weigh by their CPU time, up to a share. */
#pragma once

#include "fleet/attribution.h"

#define DEFAULT_MAX_SHARE 0.1

struct service_time {
    char *name;
    struct totals totals;
};

/* Zeroed, it is empty; `hosts` is 0 if there are no such counts. */
struct gathered {
    struct build_id build;
    char *path;
    bool executable;
    struct totals totals; /* before any host is weighed down */
    uint64_t start_ns, end_ns;
    size_t hosts, capped_hosts;
    char *busiest_host;   /* if any is capped */
    double busiest_share; /* that it would have had */
    VECTOR(struct service_time) services;
    struct counts counts;
};

/* Reads only the objects' tables, and leaves `counts` empty. With `one_day`, see struct span. */
MUST_CHECK struct error *fleet_survey(struct fleet *fleet, const struct build_id *build,
                                      const struct selection *selection, bool one_day,
                                      struct gathered *gathered);

/* Among n hosts, a `max_share` below 2/n counts as that. With 1, the counts are the exact sum. */
MUST_CHECK struct error *fleet_gather(struct fleet *fleet, const struct build_id *build,
                                      const struct selection *selection, double max_share,
                                      struct gathered *gathered);

/* Also a scope guard. */
void gathered_free(struct gathered *gathered);
