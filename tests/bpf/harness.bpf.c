/* The kernel programs, with two more entries that tests run on the first machine, which they have
 * filled themselves. */
#include "bpf/sampler.bpf.c" /* NOLINT(bugprone-suspicious-include) */

INLINE struct machine *first_machine(void)
{
    uint32_t first = 0;
    return bpf_map_lookup_elem(&machines, &first);
}

/* As if the hardware had given `m->loaded` bytes of records. */
SEC("raw_tp")
int replay_records(void *unused)
{
    (void)unused;
    struct machine *m = first_machine();
    return m ? send_hardware_records(m, (long)m->loaded, bpf_ktime_get_ns(), UINT64_MAX) : 0;
}

SEC("raw_tp")
int interpret(void *unused)
{
    (void)unused;
    struct machine *m = first_machine();
    if (!m)
        return 0;
    enter_address_space(m, BPF_CORE_READ((const struct task_struct *)bpf_get_current_task(), mm));
    run_trace(m);
    return 0;
}
