#include "fleet/parallel.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/number.h"

struct team {
    size_t count;
    parallel_task *task;
    void *context;
    _Atomic size_t next;
    struct error *_Atomic failure;
};

static void *work(void *context)
{
    struct team *team = context;
    for (size_t index; !team->failure && (index = team->next++) < team->count;) {
        struct error *error = team->task(team->context, index), *none = NULL;
        if (error && !atomic_compare_exchange_strong(&team->failure, &none, error))
            error_free(error);
    }
    return NULL;
}

/* The caller works too, so it does not matter how many threads the system allows. */
struct error *parallel_for(size_t count, size_t threads, parallel_task *task, void *context)
{
    struct team team = {count, task, context};
    auto_free pthread_t *others = memory_new(threads, sizeof *others);
    size_t started = 0;
    while (started + 1 < MIN(threads, count) &&
           !pthread_create(&others[started], NULL, work, &team))
        started++;
    work(&team);
    while (started)
        pthread_join(others[--started], NULL);
    return team.failure;
}

void ration_take(struct ration *ration, uint64_t amount)
{
    pthread_mutex_lock(&ration->lock);
    while (ration->taken && ration->taken + amount > ration->limit)
        pthread_cond_wait(&ration->returned, &ration->lock);
    ration->taken += amount;
    pthread_mutex_unlock(&ration->lock);
}

void ration_return(struct ration *ration, uint64_t amount)
{
    pthread_mutex_lock(&ration->lock);
    ration->taken -= amount;
    pthread_cond_broadcast(&ration->returned);
    pthread_mutex_unlock(&ration->lock);
}

size_t usable_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
}
