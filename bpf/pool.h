/* The machines, which all CPUs share. Ticks take a small part of each CPU's time, so a few machines
 * serve any number of CPUs. */
#pragma once

#include "bpf/atomics.h"
#include "bpf/mappings.h"

enum { MAX_MACHINES_TRIED = 16 };

/* A CPU always begins with the same machine, which its caches may still hold. Returns the number of
 * the one that it has taken, or one that no machine has. */
SCALAR_FUNCTION uint32_t take_machine_number(void)
{
    uint32_t cpu = bpf_get_smp_processor_id(), count = (uint32_t)opaque(settings.machine_count);
    KEEP_LOOP
    for (uint32_t i = 0; count && i < MAX_MACHINES_TRIED; i++) {
        uint32_t number = (cpu + i) % count;
        struct machine *m = bpf_map_lookup_elem(&machines, &number);
        if (m && try_lock(&HOST(m)->is_taken))
            return HOST(m)->number = (cpu + i) % count;
    }
    count_drop(DROP_MACHINES_BUSY);
    return UINT32_MAX;
}

/* NULL if all are taken. */
INLINE struct machine *take_machine(void)
{
    uint32_t number = take_machine_number();
    return bpf_map_lookup_elem(&machines, &number);
}

/* The next CPU sees all that this one wrote. */
INLINE void release_machine(struct machine *m)
{
    unlock(&HOST(m)->is_taken);
}
