/* The program of the source `runahead`. */
#pragma once

#include <linux/bpf_perf_event.h>

#include "bpf/clock_calls.h"
#include "bpf/pool.h"
#include "bpf/thread_base.h"
#include "bpf/tick.h"
#include "machine/interpreter.h"
#ifdef PORTABLE
#include "bpf/page_reads.h"
#else
#include "bpf/mapping_lock.h"
#endif
#ifdef WITH_KERNEL
#include "bpf/kernel_mode/run_ahead.h"
#endif

INLINE long host_read(struct machine *m, void *bytes, uint32_t size, uint64_t runtime_address)
{
#if defined(WITH_KERNEL) && ARCH_RUNS_AHEAD_IN_KERNEL
    if (m->in_kernel)
        return read_kernel(m, bytes, size, runtime_address);
#endif
    return read_process(m, bytes, size, runtime_address);
}

INLINE int run_ahead(struct machine *m, struct bpf_perf_event_data *context, uint64_t began_ns)
{
    uint64_t ip = arch_program_counter(&context->regs);
    struct cpu_state *cpu = of_this_cpu(&cpus);
    volatile struct controls *control = the_controls();
    if (control && control->on_trial)
        try_guarding_reads(control);
    enum tick_mode mode = arch_tick_mode(&context->regs);
    if (!cpu || !control || !enter_mode(m, mode) || !admit_tick(m, began_ns))
        return 0;
#ifdef WITH_KERNEL
    if (mode == MODE_KERNEL)
        return run_ahead_in_kernel(m, &context->regs, began_ns);
#endif
    if (mode != MODE_USER)
        return mode == MODE_KERNEL ? send_outside(m, DROP_KERNEL) : count_drop(DROP_MODE);
    const struct task_struct *task = current_task();
    const struct mm_struct *mm = TASK_FIELD(task, mm);
    /* A lone thread cannot change its mappings during its own tick. */
    m->shares_memory = TASK_FIELD(mm, mm_users.counter) > 1;
    HOST(m)->direct_map = 0;
    if (m->shares_memory && !control->guards_reads) {
        count_drop(DROP_UNGUARDED);
        return send_timer_sample(m, ip, began_ns);
    }
    if (m->shares_memory && !guard_reads(m, cpu, ip))
        return count_drop(DROP_MAPPINGS_BUSY);

    /* Either user space sees us running, or we see its pause. */
    add_in_order(&cpu->running, 1);
    if (control->paused) {
        add_in_order(&cpu->running, -1);
        return count_drop(DROP_PAUSED);
    }
    if (ARCH_REORDERS_MEMORY) /* else the translations could be read as they were before a pause */
        add_in_order(&cpu->running, 0);
    reset_machine(m, HOST(m)->number, settings.machine_count);
    enter_address_space(m, mm);
    arch_copy_registers(m, &context->regs, task, &cpu_constants);
    m->generation = control->generation;
    m->began_ns = began_ns;
    if (control->in_bursts) /* starting and ending a burst is dear, and its ticks are quick */
        m->most_instructions *= 2;
    offer_thread_base(m, task);
    start_trace(m, ip);
    run_trace(m);
    add_in_order(&cpu->running, -1);

    if (!mappings_held_still(m))
        return count_drop(DROP_MAPPINGS_BUSY);
    if (m->lost_target)
        count_drop(DROP_TARGET);
    return m->trace.start || m->trace.wanted ? send_trace(m, began_ns) : send_outside_files(m, ip);
}

SEC("perf_event")
int sample_runahead(struct bpf_perf_event_data *context)
{
    uint64_t began_ns = bpf_ktime_get_ns();
    struct machine *m = take_machine();
    if (!m)
        return 0;
    run_ahead(m, context, began_ns);
    release_machine(m);
    return account_tick(began_ns);
}
