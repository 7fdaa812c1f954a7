#include "fleet/sums.h"

#include "base/number.h"
#include "fleet/parallel.h"

/* Each costs the memory of one more sum. */
enum { MAX_LANES = 8 };

struct order {
    struct order *next;
    size_t index;
    const struct object *object;
    const struct entry *entry;
    struct error *error;
    bool is_done;
    pthread_cond_t changed;
};

struct sum {
    pthread_mutex_t lock;
    struct counts counts;
};

/* A thread that finds a free lane serves the queue, others' orders too, until it is empty. Handing
 * the lane on after each order would leave its CPU idle until the next thread wakes. */
struct sums {
    struct build_id build;
    pthread_mutex_t lock;
    struct order *first, **last;
    size_t free_lanes;
    struct counts lanes[MAX_LANES], *free[MAX_LANES]; /* parts of the first sum */
    size_t count;
    struct sum shared[];
};

struct sums *sums_new(const struct build_id *build, size_t count)
{
    struct sums *sums = memory_new(1, sizeof *sums + count * sizeof *sums->shared);
    *sums = (struct sums){*build,       PTHREAD_MUTEX_INITIALIZER,     NULL,
                          &sums->first, MIN(usable_cpus(), MAX_LANES), .count = count};
    for (size_t i = 0; i < sums->free_lanes; i++)
        sums->free[i] = &sums->lanes[i];
    for (size_t i = 0; i < count; i++)
        pthread_mutex_init(&sums->shared[i].lock, NULL);
    return sums;
}

void sums_free(struct sums *sums)
{
    for (size_t i = 0; i < MAX_LANES; i++)
        counts_free(&sums->lanes[i]);
    for (size_t i = 0; i < sums->count; i++)
        counts_free(&sums->shared[i].counts);
    free(sums);
}

static struct error *carry_out(struct sums *sums, const struct order *order, struct counts *lane)
{
    if (!order->index)
        return object_add_counts(order->object, order->entry, &sums->build, lane);
    struct sum *shared = &sums->shared[order->index];
    pthread_mutex_lock(&shared->lock);
    struct error *error =
        object_add_counts(order->object, order->entry, &sums->build, &shared->counts);
    pthread_mutex_unlock(&shared->lock);
    return error;
}

/* Called with the lock held. */
static void serve(struct sums *sums)
{
    struct counts *lane = sums->free[--sums->free_lanes];
    for (struct order *order; (order = sums->first);) {
        if (!(sums->first = order->next))
            sums->last = &sums->first;
        pthread_mutex_unlock(&sums->lock);
        struct error *error = carry_out(sums, order, lane);
        pthread_mutex_lock(&sums->lock);
        order->error = error;
        order->is_done = true;
        pthread_cond_signal(&order->changed);
    }
    sums->free[sums->free_lanes++] = lane;
}

struct error *sums_add(struct sums *sums, size_t index, const struct object *object,
                       const struct entry *entry)
{
    struct order order = {NULL, index, object, entry, .changed = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&sums->lock);
    *sums->last = &order;
    sums->last = &order.next;
    if (sums->free_lanes)
        serve(sums);
    while (!order.is_done)
        pthread_cond_wait(&order.changed, &sums->lock);
    pthread_mutex_unlock(&sums->lock);
    pthread_cond_destroy(&order.changed);
    return order.error;
}

struct counts sums_take(struct sums *sums, size_t index)
{
    struct counts *from = index ? &sums->shared[index].counts : &sums->lanes[0];
    struct counts sum = *from;
    *from = (struct counts){0};
    for (size_t i = 1; !index && i < MAX_LANES; i++) {
        counts_add(&sum, &sums->lanes[i]);
        counts_free(&sums->lanes[i]);
    }
    return sum;
}
