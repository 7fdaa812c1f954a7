#include "daemon/protocol/build_totals.h"

#include "base/number.h"
#include "counts/file.h"
#include "daemon/service.h"

struct position {
    struct label key; /* a build id alone, or with a service */
    size_t index;     /* in the list of builds, or of that build's services */
};

/* Counts files wait until they can be added together, or until they take so much memory. */
enum { MAX_WAITING_BYTES = 128 << 20, MAX_WAITING_FILES = 128 };

struct waiting_file {
    size_t build; /* its index */
    struct buffer bytes;
};

struct gathering {
    build_total_list builds;
    VECTOR(struct waiting_file) files;
    uint64_t waiting_bytes;
    struct table positions;
};

static void forget_files(struct gathering *gathering)
{
    vector_for_each (file, &gathering->files)
        vector_free(&file->bytes);
    vector_free(&gathering->files);
    gathering->waiting_bytes = 0;
}

static int compare_files(const void *left, const void *right)
{
    const struct waiting_file *a = left, *b = right;
    return ORDER(a->build, b->build);
}

static struct error *add_files(struct gathering *gathering)
{
    vector_sort(&gathering->files, compare_files);
    const struct waiting_file *files = gathering->files.items;
    for (size_t first = 0, end = 0; first < gathering->files.count; first = end) {
        struct extent extents[MAX_WAITING_FILES];
        for (; end < gathering->files.count && files[end].build == files[first].build; end++)
            extents[end - first] = extent_over(files[end].bytes.items, files[end].bytes.count);
        struct counts *sum = &gathering->builds.items[files[first].build].counts;
        TRY(error_prefix(counts_decode_add_many(extents, end - first, sum), "the daemon's reply"));
    }
    forget_files(gathering);
    return NULL;
}

static struct error *keep_file(struct gathering *gathering, size_t build, struct cursor file)
{
    buffer_append(&vector_push(&gathering->files, {build})->bytes, file.next, file.left);
    gathering->waiting_bytes += file.left;
    return gathering->files.count == MAX_WAITING_FILES ||
                   gathering->waiting_bytes > MAX_WAITING_BYTES
               ? add_files(gathering)
               : NULL;
}

static void gathering_free(struct gathering *gathering)
{
    forget_files(gathering);
    build_totals_free(&gathering->builds);
    table_free(&gathering->positions);
}

/* `next` if the key is new. */
static size_t index_of(struct gathering *gathering, const struct label *key, size_t next)
{
    bool added = false;
    struct position *position = table_insert(&gathering->positions, key, &added);
    return added ? position->index = next : position->index;
}

static struct error *gather(void *context, const struct record *record, struct cursor file)
{
    struct gathering *gathering = context;
    struct label key = {.build_id = record->label.build_id};
    size_t index = index_of(gathering, &key, gathering->builds.count);
    struct build_total *build = index < gathering->builds.count
                                    ? &gathering->builds.items[index]
                                    : vector_push(&gathering->builds, {key.build_id});
    if (!build->path || *record->path) {
        free(build->path);
        build->path = string_copy(record->path);
    }
    build->executable |= record->label.executable;
    totals_add(&build->totals, &record->totals);
    if (file.left)
        TRY(keep_file(gathering, index, file));

    key.uid = 1; /* tells a service with an empty name from the build itself */
    label_set_service(&key, record->label.service);
    index = index_of(gathering, &key, build->services.count);
    struct service_share *service = index < build->services.count
                                        ? &build->services.items[index]
                                        : vector_push(&build->services, {string_copy(key.service)});
    totals_add(&service->totals, &record->totals);
    return NULL;
}

static int compare_builds(const void *left, const void *right)
{
    const struct build_total *a = left, *b = right;
    return a->totals.cpu_ns != b->totals.cpu_ns ? ORDER(b->totals.cpu_ns, a->totals.cpu_ns)
                                                : memcmp(&a->id, &b->id, sizeof a->id);
}

static int compare_services(const void *left, const void *right)
{
    const struct service_share *a = left, *b = right;
    return ORDER(b->totals.cpu_ns, a->totals.cpu_ns) ?: strcmp(a->name, b->name);
}

void build_totals_sort(build_total_list *builds)
{
    vector_sort(builds, compare_builds);
    vector_for_each (build, builds)
        vector_sort(&build->services, compare_services);
}

struct error *build_totals_fetch(const struct client_call *call, build_total_list *builds)
{
    SCOPED(gathering_free)
    struct gathering gathering = {.positions = TABLE_OF(struct position, key)};
    TRY(client_records(call, gather, &gathering));
    TRY(add_files(&gathering));
    vector_for_each (build, &gathering.builds)
        if (build->counts.parts.count && !build->counts.path && *build->path)
            build->counts.path = string_copy(build->path); /* it was foreign */
    build_totals_sort(&gathering.builds);
    *builds = gathering.builds;
    gathering.builds = (build_total_list){0};
    return NULL;
}

void build_totals_free(build_total_list *builds)
{
    vector_for_each (build, builds) {
        vector_for_each (service, &build->services)
            free(service->name);
        vector_free(&build->services);
        counts_free(&build->counts);
        free(build->path);
    }
    vector_free(builds);
}

json_t *query_parameters(bool by_process, const struct build_id *id, const char *service,
                         uint64_t since_ns)
{
    auto_free char *name = service_as_stored(service);
    return json_pack("{s:b,s:s*,s:s*,s:o*}", "process", by_process, "buildId",
                     id ? build_id_hex(id).text : NULL, "service", name, "since",
                     since_ns ? json_count(since_ns) : NULL);
}
