#include "fleet/gather.h"

#include <errno.h>

#include "base/number.h"
#include "counts/outside.h"
#include "counts/scale.h"
#include "fleet/keys.h"
#include "fleet/sums.h"

struct host {
    uint32_t name; /* the key */
    uint64_t cpu_ns, apart_ns;
    size_t sum; /* the index of the sum of its counts that are apart; 0 unless it is capped */
    double weight;
};

struct request {
    struct fleet *fleet;
    const struct build_id *build;
    const struct selection *selection;
    bool one_day, with_counts;
    double max_share;
    struct gathered *result;
};

struct gathering {
    const struct request *request;
    struct snapshot snapshot;
    struct attribution attribution;
    struct table hosts;
    struct sums *sums;
    pthread_mutex_t lock; /* of the two below */
    bool knows_if_reserved, is_reserved;
};

static void gathering_free(struct gathering *gathering)
{
    snapshot_free(&gathering->snapshot);
    attribution_free(&gathering->attribution);
    table_free(&gathering->hosts);
    sums_free_guard(&gathering->sums);
}

static struct error *find_reservation(struct gathering *gathering)
{
    const struct request *request = gathering->request;
    auto_free char *folder = reservation_key(request->selection->service, request->build, NULL);
    SCOPED(key_list_free) key_list found = {0};
    TRY(bucket_list(request->fleet->bucket, &(struct list_query){folder}, &found));
    gathering->knows_if_reserved = true;
    gathering->is_reserved = found.count;
    return NULL;
}

/* What users ran is left out if any host has the service, or else the build, as a system service's.
 * Few objects have such entries, so the bucket is asked only when one turns up. */
static struct error *judge(struct gathering *gathering, const struct entry *entry, bool *is_taken)
{
    *is_taken = selection_takes(gathering->request->selection, entry);
    const struct request *request = gathering->request;
    if (!*is_taken || !entry->by_user ||
        (!request->selection->service && outside_name(request->build)))
        return NULL;
    pthread_mutex_lock(&gathering->lock);
    struct error *error = gathering->knows_if_reserved ? NULL : find_reservation(gathering);
    *is_taken = !gathering->is_reserved;
    pthread_mutex_unlock(&gathering->lock);
    if (error && is_fault_of_object(error)) /* but the fault is the store's */
        error->code = EIO;
    return error;
}

/* Mostly no host is capped, so the counts are added while that is still being found out. */
static struct error *note_and_add(void *context, size_t index, const struct object *object)
{
    struct gathering *gathering = context;
    vector_for_each (entry, &object->entries) {
        bool is_taken = false;
        TRY(judge(gathering, entry, &is_taken));
        if (!is_taken)
            continue;
        attribution_add(&gathering->attribution, gathering->snapshot.objects.items[index].day,
                        entry);
        if (gathering->sums)
            TRY(sums_add(gathering->sums, 0, object, entry));
    }
    return NULL;
}

static struct error *add_by_host(void *context, size_t index, const struct object *object)
{
    struct gathering *gathering = context;
    vector_for_each (entry, &object->entries) {
        bool is_taken = false;
        TRY(judge(gathering, entry, &is_taken));
        if (!is_taken)
            continue;
        const struct contribution *contribution = attribution_find(
            &gathering->attribution, gathering->snapshot.objects.items[index].day, entry);
        if (!contribution)
            return stale_listing();
        const struct host *host = table_find(&gathering->hosts, &contribution->key.host);
        bool apart = contribution->is_apart && !entry->is_pool;
        TRY(sums_add(gathering->sums, apart ? host->sum : 0, object, entry));
    }
    return NULL;
}

static void total_hosts(struct gathering *gathering)
{
    auto_free struct contribution **contributions = attribution_close(&gathering->attribution);
    for (struct contribution **contribution = contributions; *contribution; contribution++) {
        struct host *host = table_insert(&gathering->hosts, &(*contribution)->key.host, NULL);
        uint64_t own_ns = (*contribution)->own_ns;
        host->cpu_ns =
            saturating_add(host->cpu_ns, saturating_add(own_ns, (*contribution)->pooled_ns));
        host->apart_ns = saturating_add(host->apart_ns, (*contribution)->is_apart ? own_ns : 0);
    }
}

static int compare_hosts(const void *left, const void *right, void *attribution)
{
    const struct host *a = *(struct host *const *)left, *b = *(struct host *const *)right;
    return ORDER(b->cpu_ns, a->cpu_ns)
               ?: strcmp(attribution_text(attribution, a->name),
                         attribution_text(attribution, b->name));
}

/* Finds the CPU time that is the greatest share of the whole once all hosts are cut down to it. */
static void cap_hosts(struct gathering *gathering, struct gathered *result)
{
    SCOPED(vector_free) VECTOR(struct host *) hosts = {0};
    unsigned __int128 all_ns = 0;
    table_for_each (struct host, host, &gathering->hosts) {
        vector_push(&hosts, host);
        all_ns += host->cpu_ns;
    }
    if (!hosts.count)
        return;
    qsort_r(hosts.items, hosts.count, sizeof *hosts.items, compare_hosts, &gathering->attribution);
    double share = MAX(gathering->request->max_share, 2.0 / (double)hosts.count), limit_ns = 0;
    size_t over = 0;
    for (unsigned __int128 rest_ns = all_ns;; rest_ns -= hosts.items[over++]->cpu_ns) {
        limit_ns = share * (double)rest_ns / (1 - share * (double)over);
        if ((double)hosts.items[over]->cpu_ns <= limit_ns || share * (double)(over + 1) >= 1)
            break;
    }
    for (size_t i = 0; i < over && limit_ns > 0; i++) {
        struct host *host = hosts.items[i];
        if (!host->apart_ns)
            continue;
        double kept_ns = limit_ns - (double)(host->cpu_ns - host->apart_ns);
        host->weight = MAX(kept_ns, 0) / (double)host->apart_ns;
        host->sum = ++result->capped_hosts;
        if (host->sum == 1) {
            result->busiest_host =
                string_copy(attribution_text(&gathering->attribution, host->name));
            result->busiest_share = (double)host->cpu_ns / (double)all_ns;
        }
    }
}

static struct error *add_again_capped(struct gathering *gathering, struct gathered *result)
{
    sums_free(gathering->sums);
    gathering->sums = sums_new(&result->build, result->capped_hosts + 1);
    TRY(snapshot_read(gathering->request->fleet, &gathering->snapshot,
                      &(struct snapshot_reading){true, NULL, add_by_host, gathering}));
    result->counts = sums_take(gathering->sums, 0);
    table_for_each (const struct host, host, &gathering->hosts) {
        if (!host->sum)
            continue;
        SCOPED(counts_free) struct counts own = sums_take(gathering->sums, host->sum);
        counts_weigh(&own, host->weight);
        counts_add(&result->counts, &own);
    }
    return NULL;
}

static void summarize(const struct attribution *attribution, struct gathered *result)
{
    const char *path = NULL;
    auto_free size_t *places = memory_new(attribution->texts.strings.count + 1, sizeof *places);
    table_for_each (const struct group, group, &attribution->groups) {
        result->start_ns = path ? MIN(result->start_ns, group->start_ns) : group->start_ns;
        result->end_ns = MAX(result->end_ns, group->end_ns);
        path = path && strcmp(path, group->path) < 0 ? path : group->path;
        result->executable |= group->executable;
        totals_add(&result->totals, &group->totals);
        size_t *place = &places[group->key.service]; /* in the list of services, plus one */
        if (!*place) {
            vector_push(&result->services,
                        {string_copy(attribution_text(attribution, group->key.service))});
            *place = result->services.count;
        }
        totals_add(&result->services.items[*place - 1].totals, &group->totals);
    }
    result->path = string_copy(path ? path : "");
}

static struct error *gather(void *context)
{
    const struct request *request = context;
    SCOPED(gathering_free)
    struct gathering gathering = {request,
                                  {},
                                  attribution_new(),
                                  TABLE_OF(struct host, name),
                                  request->with_counts ? sums_new(request->build, 1) : NULL,
                                  PTHREAD_MUTEX_INITIALIZER};
    TRY(snapshot_list(request->fleet, request->build,
                      (struct span){request->selection->from_ns, request->one_day},
                      &gathering.snapshot));
    TRY(snapshot_read(
        request->fleet, &gathering.snapshot,
        &(struct snapshot_reading){request->with_counts, NULL, note_and_add, &gathering}));
    total_hosts(&gathering);

    SCOPED(gathered_free)
    struct gathered result = {*request->build, .hosts = gathering.hosts.count};
    summarize(&gathering.attribution, &result);
    if (request->with_counts) {
        cap_hosts(&gathering, &result);
        if (result.capped_hosts)
            TRY(add_again_capped(&gathering, &result));
        else
            result.counts = sums_take(gathering.sums, 0);
    }
    *request->result = result;
    result = (struct gathered){0};
    return NULL;
}

struct error *fleet_survey(struct fleet *fleet, const struct build_id *build,
                           const struct selection *selection, bool one_day,
                           struct gathered *gathered)
{
    return fleet_until_steady(
        fleet, gather, &(struct request){fleet, build, selection, one_day, false, 1, gathered});
}

struct error *fleet_gather(struct fleet *fleet, const struct build_id *build,
                           const struct selection *selection, double max_share,
                           struct gathered *gathered)
{
    return fleet_until_steady(
        fleet, gather,
        &(struct request){fleet, build, selection, false, true, max_share, gathered});
}

void gathered_free(struct gathered *gathered)
{
    vector_for_each (service, &gathered->services)
        free(service->name);
    vector_free(&gathered->services);
    counts_free(&gathered->counts);
    free(gathered->path);
    free(gathered->busiest_host);
    *gathered = (struct gathered){0};
}
