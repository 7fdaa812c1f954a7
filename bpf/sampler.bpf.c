/* The kernel programs: one for each source of branches, of which user space loads one, and
 * `identify`. Each returns 0, so that perf itself records nothing. */
#include "bpf/tick.h"

#include <linux/bpf_perf_event.h>
#include <linux/perf_event.h>

#include "bpf/pool.h"
#if !defined(PORTABLE) || !ARCH_REORDERS_MEMORY
#include "bpf/run_ahead.h"
#endif

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum { MAX_HARDWARE_RECORDS = 32 };

INLINE int send_ip(struct machine *m, struct bpf_perf_event_data *context, uint64_t began_ns)
{
    enum tick_mode mode = arch_tick_mode(&context->regs);
    if (!enter_mode(m, mode) || !admit_tick(m, began_ns))
        return 0;
    if (mode == MODE_KERNEL && !m->in_kernel)
        return send_outside(m, DROP_KERNEL);
    return send_timer_sample(m, arch_program_counter(&context->regs), began_ns);
}

SEC("perf_event")
int sample_ip(struct bpf_perf_event_data *context)
{
    uint64_t began_ns = bpf_ktime_get_ns();
    struct machine *m = take_machine();
    if (!m)
        return 0;
    send_ip(m, context, began_ns);
    release_machine(m);
    return account_tick(began_ns);
}

/* Where the hardware's records go: the lines are free, since nothing is interpreted. */
INLINE struct perf_branch_entry *hardware_records(struct machine *m)
{
    return (void *)m->lines;
}

/* Leaves out the records that it has not reached by the deadline. */
INLINE int send_hardware_records(struct machine *m, long size, uint64_t began_ns,
                                 uint64_t deadline_ns)
{
    if (size <= 0)
        return count_drop(DROP_NO_RECORDS);
    if (!admit_tick(m, began_ns))
        return 0;
    start_plain_trace(m);
    KEEP_LOOP
    for (uint64_t i = MAX_HARDWARE_RECORDS; i-- > 0;) { /* the newest comes first */
        const struct perf_branch_entry *record =
            hardware_records(m) + opaque(i) % MAX_HARDWARE_RECORDS;
        if (i * sizeof *record < (uint64_t)size && bpf_ktime_get_ns() < deadline_ns)
            add_recorded_branch(m, record->from, record->to);
    }
    return send_trace(m, began_ns);
}

SEC("perf_event")
int sample_hardware(struct bpf_perf_event_data *context)
{
    uint64_t began_ns = bpf_ktime_get_ns();
    struct machine *m = take_machine();
    if (!m)
        return 0;
    long size = bpf_read_branch_records(context, hardware_records(m),
                                        MAX_HARDWARE_RECORDS * sizeof(struct perf_branch_entry), 0);
    send_hardware_records(m, size, began_ns, began_ns + HARDWARE_DEADLINE_NS);
    release_machine(m);
    return account_tick(began_ns);
}

/* Run by user space, on a file that it has mapped itself, to learn the key that ticks see for it.
 * stat cannot tell: overlays and subvolumes show other numbers. Returns 1 on success. */
SEC("raw_tp")
int identify(void *unused)
{
    (void)unused;
    struct controls *control = the_controls();
    uint32_t spare = settings.machine_count;
    struct machine *m = bpf_map_lookup_elem(&machines, &spare);
    if (!control || !m)
        return 0;
    HOST(m)->number = spare;
    enter_address_space(m, BPF_CORE_READ((const struct task_struct *)bpf_get_current_task(), mm));
    const struct inode *inode = copy_mapping(m, control->identify_address) ? copied_inode(m) : 0;
    return inode && read_file_key(inode, &control->identified);
}
