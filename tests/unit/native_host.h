/* The interpreter, compiled natively. It runs on the process and the translations in `native`.
 * Its includer chooses the instruction set. */
#pragma once

#include <sys/uio.h>

#include "base/vector.h"
#include "collect/channels.h"
#include "machine/interpreter.h"

typedef VECTOR(struct region) region_list;

static struct {
    pid_t pid; /* 0 for this process */
    const struct shared_arrays *arrays;
    const region_list *regions;
} native __attribute__((unused));

INLINE long host_read(struct machine *m, void *bytes, uint32_t size, uint64_t runtime_address)
{
    (void)m;
    if (!native.pid)
        return !memcpy(bytes, (void *)runtime_address, size);
    return process_vm_readv(native.pid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)runtime_address, size}, 1, 0) != size;
}

INLINE const struct code_index *host_index(void)
{
    return &native.arrays->code;
}

INLINE bool host_find_region(struct machine *m, uint64_t runtime_address, struct region *region)
{
    (void)m;
    vector_for_each (each, native.regions) {
        if (runtime_address >= each->start && runtime_address < each->end) {
            *region = *each;
            return true;
        }
    }
    return false;
}

INLINE void host_identify(struct machine *m, struct region *region)
{
    (void)m, (void)region;
}

INLINE uint64_t host_pass_call(struct machine *m, uint64_t runtime_address)
{
    (void)m, (void)runtime_address;
    return 0;
}

INLINE uint64_t host_time_ns(void)
{
    return 0;
}

/* Arrays in ordinary memory, for as long as the program lives. */
INLINE const struct shared_arrays *native_arrays(void)
{
    static struct controls controls;
    static struct uop ops[1 << 20];
    static struct index_slot slots[1 << 19];
    static const struct shared_arrays arrays = {
        {.op_count = ARRAY_SIZE(ops), .slot_count = ARRAY_SIZE(slots), .first_shared_op = OWN_OPS},
        &controls,
        NULL,
        {ops, slots, ARRAY_SIZE(ops), ARRAY_SIZE(slots)}};
    return &arrays;
}
