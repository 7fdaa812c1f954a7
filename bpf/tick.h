/* What every source's program does around its trace: decides whether this tick counts, finds its
 * owner, and sends the result. */
#pragma once

#include "bpf/mappings.h"
#include "bpf/pace.h"
#include "machine/code.h"
#ifdef WITH_KERNEL
#include "bpf/kernel_mode/interrupt.h"
#endif

enum { MAX_NAMESPACE_DEPTH = 8 };

INLINE bool host_find_region(struct machine *m, uint64_t runtime_address, struct region *region)
{
#ifdef WITH_KERNEL
    if (m->in_kernel)
        return find_kernel_region(m, runtime_address, region);
#endif
    return copy_mapping(m, runtime_address) && describe_copied_mapping(m, region);
}

/* Call it first. Notes whether the tick samples the kernel, and is false if the CPU is idle. */
INLINE bool enter_mode(struct machine *m, enum tick_mode mode)
{
#ifdef WITH_KERNEL
    if ((m->in_kernel = mode == MODE_KERNEL))
        return !is_idling();
    measure_excesses();
#endif
    (void)m, (void)mode;
    return true;
}

/* The process's id in the sampler's namespace, or 0 if it has none there. */
INLINE uint32_t visible_pid(const struct task_struct *leader)
{
    const struct pid *pid = BPF_CORE_READ(leader, thread_pid);
    const char *numbers =
        (const char *)pid +
        __builtin_preserve_field_info(((struct pid *)0)->numbers, BPF_FIELD_BYTE_OFFSET);
    KEEP_LOOP
    for (uint64_t level = 0; level < MAX_NAMESPACE_DEPTH; level++) {
        const struct upid *number =
            (const void *)(numbers + level * bpf_core_type_size(struct upid));
        if (level && level > BPF_CORE_READ(pid, level))
            break;
        if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
            return (uint32_t)BPF_CORE_READ(number, nr);
    }
    return 0;
}

INLINE bool is_dumpable(const struct task_struct *task)
{
    if (bpf_core_field_exists(task->exec_state))
        return (int)BPF_CORE_READ(task, exec_state, dumpable) == DUMPABLE_BY_USER;
    const struct mm_struct___plain_flags *plain = (const void *)BPF_CORE_READ(task, mm);
    const struct mm_struct___wrapped_flags *wrapped = (const void *)plain;
    uint64_t flags = bpf_core_field_exists(plain->flags)
                         ? BPF_CORE_READ(plain, flags)
                         : BPF_CORE_READ(wrapped, flags.__mm_flags[0]);
    return (flags & DUMPABLE_MASK) == DUMPABLE_BY_USER;
}

/* A setuid program can make itself dumpable again, and its user still may not inspect it. */
INLINE bool has_one_identity(const struct task_struct *task)
{
    const struct cred *cred = BPF_CORE_READ(task, real_cred);
    uint32_t uid = BPF_CORE_READ(cred, uid.val), gid = BPF_CORE_READ(cred, gid.val);
    return uid == BPF_CORE_READ(cred, euid.val) && uid == BPF_CORE_READ(cred, suid.val) &&
           gid == BPF_CORE_READ(cred, egid.val) && gid == BPF_CORE_READ(cred, sgid.val);
}

/* Starts the trace's header. Returns false if this tick is to be passed over. */
FUNCTION int admit_tick(struct machine *m, uint64_t began_ns)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct controls *control = the_controls();
    struct cpu_state *cpu = of_this_cpu(&cpus);
    if (!m || !control || !cpu)
        return false;
    cpu->ticks++;
    if (control->on_trial || !is_due(control, cpu, began_ns))
        return false;
    if (control->kernel_only && !m->in_kernel)
        return count_drop(DROP_USER);
    uint32_t policy = BPF_CORE_READ(task, policy);
    if (!control->samples_real_time &&
        (cpu->isolated || policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE))
        return count_drop(DROP_REAL_TIME);
    uint32_t periods = weigh_program(m);
    if (!periods)
        return false;
    const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    uint32_t pid = visible_pid(leader);
    if (!pid && (!m->in_kernel || bpf_get_current_pid_tgid())) /* the idle task has none */
        return count_drop(DROP_OTHER_PROCESS);
    const struct task_struct *parent = BPF_CORE_READ(leader, real_parent, group_leader);
    m->trace.kind = RECORD_TRACE;
    m->trace.period_ns = periods * control->period_ns;
    m->trace.shortfall_ns = shortfall_of(control, cpu, m->trace.period_ns, began_ns);
    struct owner *owner = &m->trace.owner;
    owner->start_ns = BPF_CORE_READ(leader, start_boottime);
    owner->parent_start_ns = BPF_CORE_READ(parent, start_boottime);
    owner->parent_pid = visible_pid(parent);
    owner->pid = pid;
    owner->uid = (uint32_t)bpf_get_current_uid_gid();
    owner->dumpable = is_dumpable(task) && has_one_identity(task);
    __builtin_memset(owner->executable, 0, sizeof owner->executable);
    bpf_probe_read_kernel_str(owner->executable, sizeof owner->executable,
                              BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
    return true;
}

/* For sources that read no user memory: starts a trace without branches. */
INLINE void start_plain_trace(struct machine *m)
{
    enter_address_space(m, BPF_CORE_READ((const struct task_struct *)bpf_get_current_task(), mm));
    m->regions_used = 1;
    m->trace.end = END_FULL;
    m->trace.needs_wanted = false;
    m->trace.branch_count = m->trace.instructions = m->trace.waited_ns = 0;
    m->trace.start = m->trace.stop = m->trace.wanted = m->trace.frame.place = NO_LOCATION;
}

/* The place in a file that is mapped at the address, or NO_LOCATION. */
FUNCTION location locate(struct machine *m, uint64_t runtime_address)
{
    if (!m)
        return NO_LOCATION;
    const struct region *region = code_region(m, runtime_address);
    uint64_t file_offset = runtime_address - region->bias;
    return region->file && region->file < FIRST_GENERATED_FILE && file_offset <= INT32_MAX
               ? location_of(region->file, (uint32_t)file_offset)
               : NO_LOCATION;
}

/* Adds one of the hardware's branch records to the trace. */
FUNCTION int add_recorded_branch(struct machine *m, uint64_t from, uint64_t to)
{
    if (!m || (!from && !to)) /* an unused record */
        return 0;
    struct branch branch = {locate(m, from), locate(m, to)};
    if (!branch.to)
        count_drop(DROP_TARGET);
    ELEMENT(m->trace.branches, m->trace.branch_count++) = branch;
    return 0;
}

/* A wake-up costs another interrupt, so most traces wait in the ring for one. */
FUNCTION int send_trace(struct machine *m, uint64_t began_ns)
{
    struct controls *control = the_controls();
    if (!m || !control)
        return 0;
    uint64_t now = bpf_ktime_get_ns(), count = opaque(m->trace.branch_count);
    m->trace.tick_ns = (uint32_t)(now - began_ns);
    m->trace.kind |= (uint16_t)(m->in_kernel * RECORD_IN_KERNEL);
    bool wakes = now - control->last_wake_ns >= control->wake_gap_ns && m->trace.needs_wanted;
    if (wakes || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= settings.ring_wake_bytes) {
        control->last_wake_ns = now;
        wakes = true;
    }
    if (count > MAX_BRANCHES || bpf_ringbuf_output(&ring, &m->trace,
                                                   __builtin_offsetof(struct trace, branches) +
                                                       count * sizeof(struct branch),
                                                   wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
        count_drop(DROP_RING_FULL);
    return 0;
}

/* Sends whose time a tick outside files was. A kernel thread, or one that is exiting, runs no
 * program that it could be charged to. */
FUNCTION int send_outside(struct machine *m, uint64_t place)
{
    if (!m)
        return 0;
    count_drop(place);
    bool is_filling = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= settings.ring_wake_bytes;
    struct outside_tick *tick =
        m->trace.owner.executable[0] ? bpf_ringbuf_reserve(&ring, sizeof *tick, 0) : 0;
    if (tick) {
        tick->kind = RECORD_OUTSIDE;
        tick->place = (uint16_t)place;
        tick->shortfall_ns = m->trace.shortfall_ns;
        tick->period_ns = m->trace.period_ns;
        tick->owner = m->trace.owner;
        bpf_ringbuf_submit(tick, is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    }
    return 0;
}

/* For a tick in code that is no file's. */
INLINE int send_outside_files(struct machine *m, uint64_t runtime_address)
{
    if (m->in_kernel)
        return send_outside(m, DROP_KERNEL);
    bool is_vdso = region_at(m, runtime_address)->flags & REGION_KERNELS;
    return send_outside(m, is_vdso ? DROP_VDSO : DROP_NO_FILE);
}

INLINE int send_timer_sample(struct machine *m, uint64_t runtime_address, uint64_t began_ns)
{
    start_plain_trace(m);
    m->trace.kind = RECORD_TIMER_SAMPLE;
    m->trace.start = m->trace.stop = locate(m, runtime_address);
    return m->trace.start ? send_trace(m, began_ns) : send_outside_files(m, runtime_address);
}
