#include "fleet/sums.h"

#include <semaphore.h>

#include "base/number.h"
#include "fleet/parallel.h"

/* Each costs the memory of one more sum. */
enum { MAX_LANES = 8 };

struct sum {
    pthread_mutex_t lock;
    struct counts counts;
};

/* A thread decodes only while it holds a lane, and the first sum has a part in each lane. */
struct sums {
    struct build_id build;
    sem_t free_lanes;
    size_t lane_count;
    struct sum lanes[MAX_LANES];
    size_t count;
    struct sum shared[];
};

struct sums *sums_new(const struct build_id *build, size_t count)
{
    struct sums *sums = memory_new(1, sizeof *sums + count * sizeof *sums->shared);
    *sums = (struct sums){*build, .lane_count = MIN(usable_cpus(), MAX_LANES), .count = count};
    sem_init(&sums->free_lanes, 0, (unsigned)sums->lane_count);
    for (size_t i = 0; i < sums->lane_count; i++)
        pthread_mutex_init(&sums->lanes[i].lock, NULL);
    for (size_t i = 0; i < count; i++)
        pthread_mutex_init(&sums->shared[i].lock, NULL);
    return sums;
}

void sums_free(struct sums *sums)
{
    for (size_t i = 0; i < sums->lane_count; i++)
        counts_free(&sums->lanes[i].counts);
    for (size_t i = 0; i < sums->count; i++)
        counts_free(&sums->shared[i].counts);
    free(sums);
}

static struct sum *take_lane(struct sums *sums)
{
    while (sem_wait(&sums->free_lanes))
        continue;
    for (size_t i = 0;; i = (i + 1) % sums->lane_count)
        if (!pthread_mutex_trylock(&sums->lanes[i].lock))
            return &sums->lanes[i];
}

struct error *sums_add(struct sums *sums, size_t index, const struct object *object,
                       const struct entry *entry)
{
    struct sum *lane = take_lane(sums);
    struct counts counts = {0};
    struct error *error = object_counts(object, entry, &sums->build, &counts);
    if (index) {
        pthread_mutex_lock(&sums->shared[index].lock);
        counts_add(&sums->shared[index].counts, &counts);
        pthread_mutex_unlock(&sums->shared[index].lock);
    } else {
        counts_add(&lane->counts, &counts);
    }
    counts_free(&counts);
    pthread_mutex_unlock(&lane->lock);
    sem_post(&sums->free_lanes);
    return error;
}

struct counts sums_take(struct sums *sums, size_t index)
{
    struct sum *from = index ? &sums->shared[index] : &sums->lanes[0];
    struct counts sum = from->counts;
    from->counts = (struct counts){0};
    for (size_t i = 1; !index && i < sums->lane_count; i++) {
        counts_add(&sum, &sums->lanes[i].counts);
        counts_free(&sums->lanes[i].counts);
    }
    return sum;
}
