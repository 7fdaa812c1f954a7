/* Calls for the time, which go to the vDSO. Its code branches on the CPU's counter, which no tick
 * can foresee, so the call is passed over as a whole: it succeeds, and the time is unknown. */
#pragma once

#include "bpf/mappings.h"
#include "machine/calls.h"

/* The clocks that every kernel has: realtime, monotonic, and their raw, coarse and boot twins. */
enum { RELIABLE_CLOCKS = 0xf3 };

/* Which of the vDSO's functions starts at the address, or CLOCK_CALL_COUNT. */
INLINE enum clock_call clock_call_at(const struct machine *m, uint64_t runtime_address)
{
    const struct mm_struct *mm = (const void *)HOST(m)->address_space;
    uint64_t vdso = (uint64_t)BPF_CORE_READ(mm, context.vdso);
    for (enum clock_call call = 0; call < CLOCK_CALL_COUNT; call++)
        if (settings.clock_calls[call] && runtime_address == vdso + settings.clock_calls[call])
            return call;
    return CLOCK_CALL_COUNT;
}

/* The address where the call puts its 16 bytes, or 0 if it is not sure to succeed. */
INLINE uint64_t clock_result_address(const struct machine *m, enum clock_call call)
{
    uint8_t first = arch_conventions().first_argument, second = arch_conventions().second_argument;
    if (m->unknown[second] || m->unknown[first] & (call == CALL_CLOCK_GETTIME ? 0x0f : 0xff))
        return 0;
    if (call == CALL_GETTIMEOFDAY)
        return m->value[second] ? 0 : m->value[first];
    uint32_t clock = (uint32_t)m->value[first];
    return clock < 8 && RELIABLE_CLOCKS >> clock & 1 ? m->value[second] : 0;
}

FUNCTION uint64_t pass_clock_call(struct machine *m, uint64_t runtime_address)
{
    enum clock_call call = m ? clock_call_at(m, runtime_address) : CLOCK_CALL_COUNT;
    if (!m || call == CLOCK_CALL_COUNT)
        return 0;
    /* A process can replace its vDSO, or patch it. */
    uint32_t flags = region_at(m, runtime_address)->flags;
    uint64_t result = clock_result_address(m, call);
    if ((flags & (REGION_KERNELS | REGION_MODIFIED | REGION_WRITABLE)) != REGION_KERNELS || !result)
        return 0;
    prepare_access(m, result, 16);
    if (store(m, result, 0, 0, 0xff) || store(m, result + 8, 0, 0, 0xff))
        return 0;
    uint64_t return_address = skip_function(m);
    m->value[arch_conventions().result] = 0;
    m->unknown[arch_conventions().result] = 0xf0; /* an int */
    return return_address;
}

INLINE uint64_t host_pass_call(struct machine *m, uint64_t runtime_address)
{
    return m->in_kernel ? 0 : pass_clock_call(m, runtime_address);
}
