#include "fleet/ledger.h"

#include "base/number.h"

uint64_t selection_since(uint64_t now_ns, uint64_t age_ns)
{
    uint64_t from_ns = age_ns && age_ns < now_ns ? now_ns - age_ns : 0;
    return from_ns / DAY == now_ns / DAY ? from_ns : from_ns / DAY * DAY;
}

bool selection_takes(const struct selection *selection, const struct entry *entry)
{
    return (!selection->service || !strcmp(selection->service, entry->service)) &&
           labels_match(entry->labels, &selection->labels);
}

struct ledger ledger_new(void)
{
    return (struct ledger){.groups = TABLE_OF(struct group, key),
                           .portions = TABLE_OF(struct portion, key),
                           .lock = PTHREAD_MUTEX_INITIALIZER};
}

void ledger_free(struct ledger *ledger)
{
    string_pool_free(&ledger->texts);
    table_free(&ledger->groups);
    table_free(&ledger->portions);
}

static uint32_t intern(struct ledger *ledger, const char *text)
{
    return string_pool_add(&ledger->texts, text, strlen(text));
}

static void add_to_group(struct ledger *ledger, struct group_key key, const struct entry *entry)
{
    bool added = false;
    struct group *group = table_insert(&ledger->groups, &key, &added);
    if (added || strcmp(entry->path, group->path) < 0)
        group->path = ledger_text(ledger, intern(ledger, entry->path));
    group->executable |= entry->executable;
    group->start_ns = added ? entry->start_ns : MIN(group->start_ns, entry->start_ns);
    group->end_ns = MAX(group->end_ns, entry->end_ns);
    totals_add(&group->totals, &entry->totals);
}

void ledger_add(struct ledger *ledger, uint32_t day, const struct entry *entry)
{
    pthread_mutex_lock(&ledger->lock);
    struct group_key group = {day, intern(ledger, entry->service), intern(ledger, entry->labels)};
    add_to_group(ledger, group, entry);
    vector_for_each (host, &entry->hosts) {
        struct portion_key key = {group, intern(ledger, host->name)};
        struct portion *portion = table_insert(&ledger->portions, &key, NULL);
        uint64_t *cpu_ns = entry->is_pool ? &portion->pooled_ns : &portion->own_ns;
        *cpu_ns = saturating_add(*cpu_ns, host->cpu_ns);
        portion->has_own |= !entry->is_pool;
    }
    pthread_mutex_unlock(&ledger->lock);
}

static int compare_texts(const struct ledger *ledger, uint32_t a, uint32_t b)
{
    return a == b ? 0 : strcmp(ledger_text(ledger, a), ledger_text(ledger, b));
}

static int compare_groups(const struct ledger *ledger, const struct portion *a,
                          const struct portion *b)
{
    const struct group_key *x = &a->key.group, *y = &b->key.group;
    return ORDER(x->day, y->day)
               ?: compare_texts(ledger, x->service, y->service)
                      ?: compare_texts(ledger, x->labels, y->labels);
}

static int compare_by_name(const void *left, const void *right, void *ledger)
{
    const struct portion *a = *(struct portion *const *)left, *b = *(struct portion *const *)right;
    return compare_groups(ledger, a, b) ?: compare_texts(ledger, a->key.host, b->key.host);
}

static int compare_by_time(const void *left, const void *right, void *ledger)
{
    const struct portion *a = *(struct portion *const *)left, *b = *(struct portion *const *)right;
    return compare_groups(ledger, a, b)
               ?: ORDER(b->own_ns, a->own_ns) ?: compare_by_name(left, right, ledger);
}

struct portion **ledger_close(struct ledger *ledger)
{
    size_t count = 0;
    struct portion **sorted = memory_new(ledger->portions.count + 1, sizeof *sorted);
    table_for_each (struct portion, portion, &ledger->portions)
        sorted[count++] = portion;
    qsort_r(sorted, count, sizeof *sorted, compare_by_time, ledger);
    for (size_t i = 0, apart = 0; i < count; i++) {
        if (i && compare_groups(ledger, sorted[i - 1], sorted[i]))
            apart = 0;
        sorted[i]->is_apart = sorted[i]->has_own && apart++ < HOSTS_KEPT_APART;
    }
    qsort_r(sorted, count, sizeof *sorted, compare_by_name, ledger);
    return sorted;
}

static bool find_text(const struct ledger *ledger, const char *text, uint32_t *number)
{
    return string_pool_find(&ledger->texts, text, strlen(text), number);
}

struct portion *ledger_find(const struct ledger *ledger, uint32_t day, const struct entry *entry)
{
    struct portion_key key = {{day}};
    return find_text(ledger, entry->service, &key.group.service) &&
                   find_text(ledger, entry->labels, &key.group.labels) &&
                   find_text(ledger, entry->hosts.items->name, &key.host)
               ? table_find(&ledger->portions, &key)
               : NULL;
}
