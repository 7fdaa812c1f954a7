/* Run-ahead from a tick in the kernel. The kernel rewrites its code as it runs, so the tick makes
 * all of its ops itself, from the bytes that are there now. */
#pragma once

#include "bpf/kernel_mode/interrupt.h"
#include "bpf/kernel_mode/pile_ups.h"
#include "bpf/tick.h"
#include "machine/interpreter.h"

#if ARCH_RUNS_AHEAD_IN_KERNEL

INLINE bool stops_between(const struct machine *m, uint64_t start, uint64_t end)
{
    uint64_t stop = m->value[REG_BIAS] + location_offset(m->trace.stop);
    return location_file(m->trace.stop) == location_file(m->file) && stop >= start && stop < end;
}

/* The way back to user code is full of privileged instructions, and no compiler has made it. */
INLINE void describe_end(struct machine *m, const struct kernel_layout *layout)
{
    if (m->trace.end != END_FULL && stops_between(m, ADDRESS_OF(layout, __entry_text_start),
                                                  ADDRESS_OF(layout, __entry_text_end)))
        end_trace(m, END_SYSTEM_CALL);
    else if (m->trace.end == END_UNTRANSLATED)
        end_trace(m, END_INSTRUCTION);
    m->trace.ends_system_call = stops_between(m, ADDRESS_OF(layout, entry_SYSCALL_64),
                                              ADDRESS_OF(layout, entry_SYSRETQ_end));
    m->trace.wanted = NO_LOCATION;
    m->trace.needs_wanted = false;
}

/* Other ticks cover this code, so a profile of the kernel must not report the time as missed. */
INLINE int pass_over(struct machine *m)
{
    const struct controls *control = the_controls();
    return control && control->kernel_only ? count_drop(DROP_KERNEL) : send_outside(m, DROP_KERNEL);
}

INLINE int trace_kernel(struct machine *m, const struct kernel_layout *layout,
                        tick_registers *registers, uint64_t began_ns)
{
    uint64_t storage = own_storage(layout);
    if (!layout->has_excesses || !arch_can_run_kernel(registers) ||
        awaits_more_work(layout, storage, began_ns))
        return pass_over(m);
    reset_machine(m, HOST(m)->number, settings.machine_count);
    arch_copy_registers(m, registers, 0, &cpu_constants);
    arch_enter_kernel(m, storage);
    m->shares_memory = true;
    m->generation = m->own_generation;
    m->began_ns = began_ns;
    m->most_instructions = FULL_KERNEL_INSTRUCTIONS;
    if (undo_interrupt(m, storage))
        return pass_over(m);
    uint64_t ip = arch_program_counter(registers);
    start_trace(m, ip);
    if (!m->trace.start || location_file(m->trace.start) >= FIRST_GENERATED_FILE)
        return send_outside(m, DROP_KERNEL);
    if ((m->trace.starts_system_call = is_at_pile_up(m, ip)) &&
        !is_near_system_call_start(layout, ip))
        return pass_over(m);
    run_trace(m);
    describe_end(m, layout);
    return send_trace(m, began_ns);
}

#endif

INLINE int run_ahead_in_kernel(struct machine *m, tick_registers *registers, uint64_t began_ns)
{
#if ARCH_RUNS_AHEAD_IN_KERNEL
    const struct kernel_layout *layout = the_layout();
    if (layout && layout->runs_ahead)
        return trace_kernel(m, layout, registers, began_ns);
#endif
    return send_timer_sample(m, arch_program_counter(registers), began_ns);
}
