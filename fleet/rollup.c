#include "fleet/rollup.h"

#include "base/number.h"
#include "fleet/ledger.h"
#include "fleet/sums.h"

/* The objects are read in rounds, so that memory does not grow with the number of label sets. */
enum { ENTRIES_PER_ROUND = 2 * (HOSTS_KEPT_APART + 1) };

struct destination {
    size_t pool, own; /* the new entries of a portion's counts in pools, and of its own */
};

/* An entry of an object on the shelf. */
struct origin {
    size_t object, portion;
    bool is_pool;
};

struct making {
    struct shelf *shelf;
    struct ledger ledger;
    pthread_mutex_t lock; /* while the tables are read */
    VECTOR(struct origin) origins;
    struct destination *destinations; /* by portion */
    struct object rollup;
    struct buffer files;
    bool has_upload;
    size_t first_entry; /* of this round */
    struct sums *sums;
};

static void making_free(struct making *making)
{
    ledger_free(&making->ledger);
    vector_free(&making->origins);
    free(making->destinations);
    object_free(&making->rollup);
    vector_free(&making->files);
}

static struct error *note_table(void *context, size_t index, const struct object *object)
{
    struct making *making = context;
    const struct shelved *shelved = &making->shelf->objects.items[index];
    pthread_mutex_lock(&making->lock);
    making->has_upload |= !shelved->is_rollup;
    if (!shelved->is_rollup)
        vector_push(&making->rollup.inputs, shelved->number);
    for (size_t i = 0; shelved->is_rollup && i < object->inputs.count; i++)
        vector_push(&making->rollup.inputs, object->inputs.items[i]);
    vector_for_each (entry, &object->entries) {
        ledger_add(&making->ledger, shelved->day, entry);
        const struct portion *portion = ledger_find(&making->ledger, shelved->day, entry);
        vector_push(&making->origins,
                    {index, ledger_position(&making->ledger, portion), entry->is_pool});
    }
    pthread_mutex_unlock(&making->lock);
    return NULL;
}

static size_t add_entry(struct making *making, const struct portion *portion, bool is_pool)
{
    const struct ledger *ledger = &making->ledger;
    const struct group *group = table_find(&ledger->groups, &portion->key.group);
    vector_push(&making->rollup.entries,
                {ledger_text(ledger, group->key.service), ledger_text(ledger, group->key.labels),
                 group->path, group->executable, is_pool, group->start_ns, group->end_ns});
    return making->rollup.entries.count - 1;
}

/* Each group begins with its pool, which may stay without hosts. */
static void plan_entries(struct making *making)
{
    auto_free struct portion **portions = ledger_close(&making->ledger);
    making->destinations =
        memory_new(making->ledger.portions.count + 1, sizeof *making->destinations);
    size_t pool = 0;
    for (struct portion **next = portions; *next; next++) {
        const struct portion *portion = *next;
        const char *host = ledger_text(&making->ledger, portion->key.host);
        if (next == portions ||
            memcmp(&portion->key.group, &next[-1]->key.group, sizeof portion->key.group) != 0)
            pool = add_entry(making, portion, true);
        size_t own = portion->is_apart ? add_entry(making, portion, false) : pool;
        making->destinations[ledger_position(&making->ledger, portion)] =
            (struct destination){pool, own};
        struct entry *entries = making->rollup.entries.items;
        if (portion->is_apart)
            vector_push(&entries[own].hosts, {host, portion->own_ns});
        if (!portion->is_apart || portion->pooled_ns)
            vector_push(&entries[pool].hosts,
                        {host, saturating_add(portion->pooled_ns,
                                              portion->is_apart ? 0 : portion->own_ns)});
    }
}

/* The index of the sum in this round; a higher one belongs to another round. */
static size_t sum_for(const struct making *making, size_t portion, bool is_pool)
{
    const struct destination *destination = &making->destinations[portion];
    return (is_pool ? destination->pool : destination->own) - making->first_entry;
}

static struct error *add_counts(void *context, size_t index, const struct object *object)
{
    struct making *making = context;
    vector_for_each (entry, &object->entries) {
        const struct portion *portion =
            ledger_find(&making->ledger, making->shelf->objects.items[index].day, entry);
        if (!portion)
            return stale_listing();
        size_t sum = sum_for(making, ledger_position(&making->ledger, portion), entry->is_pool);
        if (sum < ENTRIES_PER_ROUND)
            TRY(sums_add(making->sums, sum, object, entry));
    }
    return NULL;
}

static struct error *encode_entry(struct making *making, struct entry *entry,
                                  const struct counts *counts)
{
    uint64_t planned_ns = 0;
    vector_for_each (host, &entry->hosts)
        planned_ns = saturating_add(planned_ns, host->cpu_ns);
    if (planned_ns != counts_cpu_ns(counts)) /* an upload was replaced since its table was read */
        return stale_listing();
    return entry->hosts.count ? entry_encode(entry, counts, &making->files) : NULL;
}

static struct error *run_round(struct fleet *fleet, struct making *making)
{
    auto_free bool *wanted = memory_new(making->shelf->objects.count, sizeof *wanted);
    vector_for_each (origin, &making->origins)
        wanted[origin->object] |=
            sum_for(making, origin->portion, origin->is_pool) < ENTRIES_PER_ROUND;
    SCOPED(sums_free_guard) struct sums *sums = sums_new(&making->shelf->build, ENTRIES_PER_ROUND);
    making->sums = sums;
    TRY(shelf_read(fleet, making->shelf,
                   &(struct shelf_reading){true, wanted, add_counts, making}));
    size_t count = MIN(ENTRIES_PER_ROUND, making->rollup.entries.count - making->first_entry);
    for (size_t i = 0; i < count; i++) {
        SCOPED(counts_free) struct counts counts = sums_take(sums, i);
        TRY(encode_entry(making, &making->rollup.entries.items[making->first_entry + i], &counts));
    }
    return NULL;
}

/* Leaves each input once, in order, and no pool without hosts. */
static void tidy(struct object *rollup)
{
    vector_sort(&rollup->inputs, compare_ids);
    size_t kept = 0;
    vector_for_each (id, &rollup->inputs)
        if (!kept || rollup->inputs.items[kept - 1] != *id)
            rollup->inputs.items[kept++] = *id;
    rollup->inputs.count = kept;
    kept = 0;
    vector_for_each (entry, &rollup->entries)
        if (entry->hosts.count)
            rollup->entries.items[kept++] = *entry;
    rollup->entries.count = kept;
}

struct error *rollup_make(struct fleet *fleet, struct shelf *shelf, const char *key,
                          struct buffer *bytes)
{
    SCOPED(making_free)
    struct making making = {shelf, ledger_new(), PTHREAD_MUTEX_INITIALIZER, .rollup = {key}};
    TRY(shelf_read(fleet, shelf, &(struct shelf_reading){false, NULL, note_table, &making}));
    if (!making.has_upload)
        return NULL;
    plan_entries(&making);
    for (; making.first_entry < making.rollup.entries.count;
         making.first_entry += ENTRIES_PER_ROUND)
        TRY(run_round(fleet, &making));
    tidy(&making.rollup);
    making.rollup.files = cursor_over(making.files.items, making.files.count);
    return object_write(&making.rollup, bytes);
}
