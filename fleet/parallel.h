/* Many small tasks on a few threads, and a way to bound what they use together. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/error.h"

typedef struct error *parallel_task(void *context, size_t index);

/* Runs the task for each index below `count`. After a failure no more are begun, and the first
 * failure is returned. */
MUST_CHECK struct error *parallel_for(size_t count, size_t threads, parallel_task *task,
                                      void *context);

/* An amount, such as bytes of memory, that threads borrow from. */
struct ration {
    uint64_t limit, taken;
    pthread_mutex_t lock;
    pthread_cond_t returned;
};

#define RATION_OF(limit)                                                                           \
    ((struct ration){limit, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER})

/* Waits for room. More than the limit is given when nothing else is taken. */
void ration_take(struct ration *ration, uint64_t amount);
void ration_return(struct ration *ration, uint64_t amount);

/* How many CPUs this process may use. */
size_t usable_cpus(void);
