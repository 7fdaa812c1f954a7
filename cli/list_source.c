#include "cli/list_source.h"

#include <errno.h>

#include "base/text.h"
#include "daemon/service.h"
#include "fleet/catalog.h"

/* A user with many builds can run out of calls, which come back at 20 a second. */
enum { BUSY_TRIES = 20, BUSY_PAUSE_US = 100000 };

static void add_build(build_total_list *builds, const struct gathered *seen)
{
    struct build_total *build =
        vector_push(builds, {seen->build, plain_text(seen->path), seen->executable, seen->totals,
                             .hosts = seen->hosts, .end_ns = seen->end_ns});
    vector_for_each (service, &seen->services)
        vector_push(&build->services, {string_copy(service->name), service->totals});
}

static struct error *survey_fleet(struct list_source *source)
{
    SCOPED(vector_free) release_list releases = {0};
    TRY(catalog_read(source->fleet, &source->selection, &releases));
    vector_for_each (release, &releases) {
        if (release > releases.items && build_id_equal(&release[-1].build, &release->build))
            continue;
        SCOPED(gathered_free) struct gathered seen = {0};
        TRY(catalog_survey(source->fleet, release, &source->selection, &seen));
        if (seen.hosts)
            add_build(&source->builds, &seen);
    }
    build_totals_sort(&source->builds);
    return NULL;
}

static struct error *ask_daemon(const struct list_source *source, const char *method,
                                const struct build_id *id, const char *service,
                                build_total_list *builds)
{
    json_auto_t *parameters = query_parameters(false, id, service, source->since_ns);
    json_object_set_new(parameters, "outside", json_true());
    for (int tries = 1;; tries++) {
        auto_error struct error *error =
            build_totals_fetch(&(struct client_call){method, parameters, -1, -1}, builds);
        if (!error || error->code != EBUSY || tries == BUSY_TRIES)
            return TAKE(error);
        usleep(BUSY_PAUSE_US);
    }
}

struct error *list_source_open(struct list_source *source, const struct remote_options *remote,
                               const char *service, uint64_t since_ns)
{
    *source = (struct list_source){service_as_stored(service), since_ns, remote->url};
    if (remote->url) {
        source->selection = remote_selection(remote, source->service, since_ns);
        TRY(remote_open(remote, &source->fleet));
        return survey_fleet(source);
    }
    return ask_daemon(source, "List", NULL, source->service, &source->builds);
}

void list_source_close(struct list_source *source)
{
    build_totals_free(&source->builds);
    fleet_free_guard(&source->fleet);
    free(source->service);
}

struct error *list_source_of_service(const struct list_source *source, const char *service,
                                     build_total_list *builds)
{
    return source->fleet || source->service ? NULL
                                            : ask_daemon(source, "List", NULL, service, builds);
}

static struct error *judge_in_fleet(const struct list_source *source, const struct build_id *id,
                                    const char *service, struct steadiness *steadiness)
{
    struct selection selection = source->selection;
    selection.service = service;
    SCOPED(gathered_free) struct gathered gathered = {0};
    TRY(fleet_gather(source->fleet, id, &selection, 1, &gathered));
    *steadiness = steadiness_of(&gathered.counts, 1);
    return NULL;
}

static struct error *judge_in_daemon(const struct list_source *source, const struct build_id *id,
                                     const char *service, struct steadiness *steadiness)
{
    SCOPED(build_totals_free) build_total_list builds = {0};
    TRY(ask_daemon(source, "Dump", id, service, &builds));
    *steadiness = steadiness_of(builds.count ? &builds.items->counts : &(struct counts){0}, 1);
    return NULL;
}

struct error *list_source_steadiness(const struct list_source *source,
                                     const struct build_total *build,
                                     const struct service_share *service,
                                     struct steadiness *steadiness)
{
    struct totals totals = service ? service->totals : build->totals;
    if (totals.samples < STEADY_SAMPLES)
        return (source->fleet ? judge_in_fleet : judge_in_daemon)(
            source, &build->id, service ? service->name : source->service, steadiness);
    *steadiness = (struct steadiness){(double)totals.traces, (double)totals.samples};
    return NULL;
}
