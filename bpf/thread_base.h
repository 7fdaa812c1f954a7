/* The base of thread-local storage. A tick cannot read that register: it sees only the copy that
 * the kernel saved at the last context switch, and user code can change the register meanwhile. So
 * the base stays unknown in a process that may have such code, and in a thread whose saved base has
 * been seen to change. */
#pragma once

#include "bpf/base_movers.h"

enum { MAX_THREADS = 8192 };

struct thread_entry {
    uint64_t base;     /* at its last tick */
    uint64_t switches; /* at its first tick, plus 1 */
    bool has_moved;
};

RECENT_ENTRIES(struct task_key, struct thread_entry, MAX_THREADS) threads SEC(".maps");

/* Where programs set their own base, exec leaves the kernel with the last program's, until the next
 * context switch. A thread that has not called exec got its base from clone. */
INLINE bool has_saved_its_own(const struct task_struct *task, struct thread_entry *thread)
{
    uint64_t switches = TASK_FIELD(task, nvcsw) + TASK_FIELD(task, nivcsw) + 1;
    if (!thread->switches)
        thread->switches = switches;
    return TASK_FIELD(task, flags) & PF_FORKNOEXEC || thread->switches != switches;
}

/* The saved base, or 0 if the thread has none or has moved it. A new program has none until its C
 * library sets one. */
SCALAR_FUNCTION uint64_t steady_thread_base(void)
{
    const struct task_struct *task = current_task();
    struct task_key key = {TASK_FIELD(task, start_boottime), TASK_FIELD(task, self_exec_id),
                           bpf_get_current_pid_tgid()};
    struct thread_entry *thread = find_or_add(&threads, &key, &(struct thread_entry){0});
    if (!thread)
        return 0;
    uint64_t base = arch_saved_thread_base(task);
    if (ARCH_PROGRAMS_SET_THREAD_BASE && !has_saved_its_own(task, thread))
        base = 0;
    if (thread->base && thread->base != base)
        thread->has_moved = true;
    thread->base = base;
    return thread->has_moved ? 0 : base;
}

/* Before a trace: makes the base known, if the saved one can be trusted. */
INLINE void offer_thread_base(struct machine *m, const struct task_struct *task)
{
    uint64_t base = steady_thread_base();
    if (base && !may_have_base_mover(m, TASK_FIELD(task, self_exec_id)))
        set_register(m, REG_THREAD, base);
    else
        count_drop(DROP_THREAD_STORAGE);
}
