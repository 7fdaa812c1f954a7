/* The kernel programs: one for each source of branches, of which user space loads one, and
 * `identify`. Each returns 0, so that perf itself records nothing. */
#include "bpf/tick.h"

#include <linux/bpf_perf_event.h>
#include <linux/perf_event.h>

#include "arch/tick.h"
#include "bpf/clock_calls.h"
#include "bpf/pool.h"
#include "bpf/thread_base.h"
#include "machine/interpreter.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum { MAX_HARDWARE_RECORDS = 32 };

INLINE int send_ip(struct machine *m, struct bpf_perf_event_data *context, uint64_t began_ns)
{
    if (!admit_tick(m, began_ns))
        return 0;
    if (arch_tick_mode(&context->regs) == MODE_KERNEL)
        return send_outside(m, DROP_KERNEL);
    uint64_t ip = arch_program_counter(&context->regs);
    start_plain_trace(m);
    m->trace.start = m->trace.stop = locate(m, ip);
    return m->trace.start ? send_trace(m, began_ns) : send_outside_files(m, ip);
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

INLINE int send_hardware_records(struct machine *m, long size, uint64_t began_ns)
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
        if (i * sizeof *record < (uint64_t)size)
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
    send_hardware_records(m, size, began_ns);
    release_machine(m);
    return account_tick(began_ns);
}

static long ignore_mapping(struct task_struct *task, struct vm_area_struct *vma, void *unused)
{
    (void)task, (void)vma, (void)unused;
    return 0;
}

/* Whether no other thread can change the mappings before the tick ends. A successful bpf_find_vma
 * holds their lock until then, at the price of a second interrupt; a lone thread needs no lock. */
static bool hold_mappings_still(struct machine *m, struct cpu_state *cpu, struct task_struct *task,
                                uint64_t runtime_address)
{
    m->shares_memory = task->mm->mm_users.counter > 1;
    if (!m->shares_memory)
        return true;
    cpu->locked_ticks++;
    return !bpf_find_vma(task, runtime_address, ignore_mapping, 0, 0);
}

/* A full barrier. On arm64 an add is one only if it fetches, which takes a use of its result. */
INLINE void add_in_order(uint64_t *counter, int64_t amount)
{
    uint64_t before = __sync_fetch_and_add(counter, (uint64_t)amount);
    if (ARCH_REORDERS_MEMORY)
        opaque(before);
}

INLINE int run_ahead(struct machine *m, struct bpf_perf_event_data *context, uint64_t began_ns)
{
    uint64_t ip = arch_program_counter(&context->regs);
    struct cpu_state *cpu = of_this_cpu(&cpus);
    const volatile struct controls *control = the_controls();
    if (!cpu || !control || !admit_tick(m, began_ns))
        return 0;
    enum tick_mode mode = arch_tick_mode(&context->regs);
    if (mode != MODE_USER)
        return mode == MODE_KERNEL ? send_outside(m, DROP_KERNEL) : count_drop(DROP_MODE);
    struct task_struct *task = bpf_get_current_task_btf();
    if (!hold_mappings_still(m, cpu, task, ip))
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
    enter_address_space(m, task->mm);
    arch_copy_registers(m, &context->regs, task, &cpu_constants);
    m->generation = control->generation;
    m->began_ns = began_ns;
    if (control->in_bursts) /* starting and ending a burst is dear, and its ticks are quick */
        m->most_instructions *= 2;
    offer_thread_base(m, task);
    start_trace(m, ip);
    run_trace(m);
    add_in_order(&cpu->running, -1);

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
    enter_address_space(m, BPF_CORE_READ((const struct task_struct *)bpf_get_current_task(), mm));
    const struct inode *inode = copy_mapping(m, control->identify_address) ? copied_inode(m) : 0;
    return inode && read_file_key(inode, &control->identified);
}
