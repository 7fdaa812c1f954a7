/* Counters and locks that several CPUs use. Each operation is a full barrier. */
#pragma once

#include "arch/tick.h"

#ifdef PORTABLE
/* Linux 5.10 has no other atomic. On arm64 it is no barrier, so there each
 * CPU gets a machine of its own. */
INLINE void add_in_order(uint64_t *counter, int64_t amount)
{
    __asm__ volatile("lock *(u64 *)(%0 + 0) += %1" ::"r"(counter), "r"(amount) : "memory");
}

/* Of two CPUs that try at once, both may give up. */
INLINE bool try_lock(uint64_t *lock)
{
    add_in_order(lock, 1);
    if (*lock == 1)
        return true;
    add_in_order(lock, -1);
    return false;
}

INLINE void unlock(uint64_t *lock)
{
    add_in_order(lock, -1);
}
#else
/* On arm64 an add is a barrier only if it fetches, which takes a use of its result. */
INLINE void add_in_order(uint64_t *counter, int64_t amount)
{
    uint64_t before = __sync_fetch_and_add(counter, (uint64_t)amount);
    if (ARCH_REORDERS_MEMORY)
        opaque(before);
}

INLINE bool try_lock(uint64_t *lock)
{
    return !__sync_lock_test_and_set(lock, true);
}

INLINE void unlock(uint64_t *lock)
{
    __sync_lock_test_and_set(lock, false);
}
#endif
