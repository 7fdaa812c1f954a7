/* Which ticks become traces, and how much CPU time each stands for.
 *
 * User space begins a burst by starting a CPU's timer and setting the burst's end. The ticks follow
 * each other so closely that they slow the thread down, and more so in its own code than in the
 * kernel. Shares of time would be wrong if that showed. So a burst is measured in the time that
 * threads get: each tick puts off the end by what it took, and the next one counts for less. */
#pragma once

#include "bpf/maps.h"

/* Timers may fire more often than traces are wanted. */
INLINE bool is_due(const struct controls *control, const struct cpu_state *cpu, uint64_t began_ns)
{
    if (control->in_bursts)
        return began_ns < cpu->burst_end_ns || count_drop(DROP_LATE);
    uint64_t timer_ns = control->timer_ns, period_ns = control->period_ns;
    return period_ns <= timer_ns || bpf_get_prandom_u32() < (timer_ns << 24) / period_ns << 8;
}

/* The part of a period that threads did not get, if the tick before was this one's neighbour. */
INLINE uint32_t shortfall_of(const struct controls *control, const struct cpu_state *cpu,
                             uint64_t period_ns, uint64_t began_ns)
{
    uint64_t timer_ns = control->timer_ns;
    if (!control->in_bursts || began_ns - cpu->last_tick_ns > timer_ns + timer_ns / 2)
        return 0;
    uint64_t shortfall_ns = period_ns * cpu->last_pause_ns / timer_ns;
    return shortfall_ns < UINT32_MAX ? (uint32_t)shortfall_ns : UINT32_MAX;
}

/* Notes the thread's program. Returns how many periods its tick stands for, or 0 to pass it over.
 * A burst is taken or left whole, since scattered ticks would be cold again. */
FUNCTION uint32_t weigh_program(struct machine *m)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct controls *control = the_controls();
    const struct cpu_state *cpu = of_this_cpu(&cpus);
    if (!m || !control || !cpu)
        return 0;
    const struct inode *inode = BPF_CORE_READ(task, mm, exe_file, f_inode);
    struct program_key program = {.cgroup = bpf_get_current_cgroup_id(),
                                  .inode = BPF_CORE_READ(inode, i_ino),
                                  .device = BPF_CORE_READ(inode, i_sb, s_dev),
                                  .generation = BPF_CORE_READ(inode, i_generation)};
    BPF_CORE_READ_STR_INTO(&program.command, task, group_leader, comm);
    m->trace.owner.program = program;
    if (bpf_map_lookup_elem(&excluded, &program))
        return (uint32_t)count_drop(DROP_EXCLUDED);
    if (!bpf_map_lookup_elem(&well_sampled, &program))
        return 1;
    uint64_t turn = control->in_bursts ? cpu->bursts : bpf_get_prandom_u32();
    return turn % WELL_SAMPLED_STRIDE ? (uint32_t)count_drop(DROP_WELL_SAMPLED)
                                      : WELL_SAMPLED_STRIDE;
}

/* Call it last in every tick. */
SCALAR_FUNCTION int account_tick(uint64_t began_ns)
{
    const struct controls *control = the_controls();
    struct cpu_state *cpu = of_this_cpu(&cpus);
    if (!control || !cpu)
        return 0;
    uint64_t program_ns = bpf_ktime_get_ns() - began_ns;
    cpu->tick_ns += program_ns;
    if (!control->in_bursts || began_ns >= cpu->burst_end_ns)
        return 0;
    /* Whatever holds up the ticks, a burst ends within four times its length. */
    uint64_t pause_ns = program_ns + control->interrupt_ns, most_ns = control->timer_ns / 4 * 3;
    cpu->last_tick_ns = began_ns;
    cpu->last_pause_ns = pause_ns < most_ns ? pause_ns : most_ns;
    cpu->paused_ns += cpu->last_pause_ns;
    cpu->burst_end_ns += cpu->last_pause_ns;
    return 0;
}
