/* Reading the memory of a process whose other threads may change its mappings, by locking those. A
 * successful bpf_find_vma holds their lock until the tick ends, at the price of a second interrupt.
 * bpf/page_reads.h does the same job where there is no such lock. */
#pragma once

#include <asm-generic/errno-base.h>

#include "bpf/mappings.h"

static long ignore_mapping(struct task_struct *task, struct vm_area_struct *vma, void *unused)
{
    (void)task, (void)vma, (void)unused;
    return 0;
}

/* For a process whose mappings nobody is changing. Under PREEMPT_RT, the lock is always refused. */
INLINE void try_guarding_reads(volatile struct controls *control)
{
    if (!control->guards_reads)
        control->guards_reads = bpf_find_vma(current_task(), 0, ignore_mapping, 0, 0) != -EBUSY;
}

/* Call it before the mappings are looked at. False if they are being changed. */
INLINE bool guard_reads(struct machine *m, struct cpu_state *cpu, uint64_t runtime_address)
{
    (void)m;
    cpu->locked_ticks++;
    return !bpf_find_vma(current_task(), runtime_address, ignore_mapping, 0, 0);
}

INLINE bool mappings_held_still(struct machine *m)
{
    (void)m;
    return true;
}

/* As host_read. */
INLINE long read_process(struct machine *m, void *bytes, uint32_t size, uint64_t runtime_address)
{
    (void)m;
    return bpf_probe_read_user(bytes, size, (const void *)runtime_address);
}
