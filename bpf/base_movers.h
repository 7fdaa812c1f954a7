/* Whether a process has code that may move a thread's base. To say no takes a look at all of its
 * executable mappings, since they last changed: each must be a file's own code, in which user space
 * has found no such instruction. */
#pragma once

#include "bpf/mappings.h"

enum { MAX_PROCESSES = 4096, MAX_SEARCHED_FILES = 8192, SEARCH_STEPS = 64, SEARCH_NS = 30000 };
enum { FEW_MAPPINGS = 256 };

enum base_verdict { BASE_UNDECIDED, BASE_STAYS, BASE_MAY_MOVE };

/* One process or thread, between two calls of exec. */
struct task_key {
    uint64_t start_ns, exec_count, id;
};

struct process_entry {
    uint64_t searched_to;
    /* Of that and the mappings' version. A pair that two CPUs wrote at once does not match. */
    uint64_t check;
    uint64_t clean_state; /* the last in which there was no mover, or 0; see state_of */
    /* For good: the code may have left a base behind that the kernel has not saved yet. */
    bool has_had_mover;
};

RECENT_ENTRIES(struct task_key, struct process_entry, MAX_PROCESSES) processes SEC(".maps");

/* Whether each file has such an instruction. User space soon forgets one that gets no samples. */
RECENT_ENTRIES(struct file_key, bool, MAX_SEARCHED_FILES) searched_files SEC(".maps");

/* Of the requested file. */
FUNCTION int judge_file(struct machine *m)
{
    if (!m)
        return BASE_UNDECIDED;
    struct file_key key = HOST(m)->request.key;
    const bool *searched = bpf_map_lookup_elem(&searched_files, &key);
    if (searched)
        return *searched ? BASE_MAY_MOVE : BASE_STAYS;
    const struct file_entry *entry = announce_file(m, &key);
    if (!entry || entry->state == FILE_WANTED)
        return BASE_UNDECIDED;
    bool moves = entry->moves_thread_base;
    bpf_map_update_elem(&searched_files, &key, &moves, BPF_ANY);
    return moves ? BASE_MAY_MOVE : BASE_STAYS;
}

/* Judges the next few mappings, and moves past them unless they leave a doubt. */
FUNCTION int judge_next_mappings(struct machine *m)
{
    if (!m || !next_wanted_mapping(m))
        return BASE_STAYS;
    uint64_t start = COPIED_FIELD(m, struct vm_area_struct, vm_start);
    uint64_t end = COPIED_FIELD(m, struct vm_area_struct, vm_end);
    if (COPIED_FIELD(m, struct vm_area_struct, vm_flags) & VM_WRITE ||
        COPIED_FIELD(m, struct vm_area_struct, anon_vma) ||
        !COPIED_FIELD(m, struct vm_area_struct, vm_ops))
        return BASE_MAY_MOVE;
    const struct inode *inode = copied_inode(m); /* the vDSO has none */
    if (inode && !prepare_request(m, inode, start, end, is_main_code(m, start, end)))
        return BASE_MAY_MOVE;
    int verdict = inode ? judge_file(m) : BASE_STAYS;
    if (verdict == BASE_STAYS)
        HOST(m)->searched_to = end;
    return verdict;
}

/* Judges mappings from `searched_to` on, for a limited time. */
FUNCTION int search_for_mover(struct machine *m)
{
    if (!m)
        return BASE_UNDECIDED;
    uint64_t began_ns = bpf_ktime_get_ns();
    KEEP_LOOP
    for (int i = 0; i < SEARCH_STEPS; i++) {
        int verdict = judge_next_mappings(m);
        if (verdict != BASE_STAYS || HOST(m)->searched_to == UINT64_MAX)
            return verdict;
        if (bpf_ktime_get_ns() - began_ns > SEARCH_NS)
            break;
    }
    return BASE_UNDECIDED;
}

INLINE bool mappings_held_still(struct machine *m);

/* The version, and above it the low half of the heap's end. */
INLINE uint64_t state_of(const struct mm_struct *mm, uint64_t version)
{
    return BPF_CORE_READ(mm, brk) << 32 | (uint32_t)version;
}

/* Whether the one change between two states was a call of brk, as most of malloc's are. */
INLINE bool is_one_brk(uint64_t before, uint64_t after)
{
    uint32_t step = bpf_core_field_exists(((struct mm_struct *)0)->mm_lock_seq) ? 2 : 1;
    return before && (uint32_t)(after - before) == step && after >> 32 != before >> 32;
}

/* Goes on where earlier ticks left off. */
FUNCTION int may_have_base_mover(struct machine *m, uint64_t exec_count)
{
    if (!m)
        return true;
    struct host *host = HOST(m);
    struct task_key key = {m->trace.owner.start_ns, exec_count, m->trace.owner.pid};
    struct process_entry *process = find_or_add(&processes, &key, &(struct process_entry){0});
    if (!process || process->has_had_mover)
        return true;
    uint64_t version = mappings_version(host->address_space), seed = check_step(0, version);
    uint64_t first = *(volatile uint64_t *)&process->searched_to;
    if (process->check != check_step(seed, first))
        first = 0;
    /* Where the version misses it, each tick of a small process looks for data made executable. */
    bool is_done = first == UINT64_MAX;
    const struct mm_struct *mm = (const void *)host->address_space;
    if (is_done && (counts_mapping_changes() || BPF_CORE_READ(mm, map_count) > FEW_MAPPINGS))
        return false;
    uint64_t state = state_of(mm, version);
    uint64_t clean = counts_mapping_changes() ? *(volatile uint64_t *)&process->clean_state : 0;
    host->searched_to = is_one_brk(clean, state) ? UINT64_MAX : is_done ? 0 : first;
    host->wanted_flags = is_done ? VM_EXEC | VM_WRITE : VM_EXEC;
    host->wanted_version = (uint32_t)clean;
    int verdict = host->searched_to == UINT64_MAX ? BASE_STAYS : search_for_mover(m);
    if (verdict == BASE_MAY_MOVE)
        process->has_had_mover = true;
    if (!is_done && mappings_held_still(m)) {
        process->searched_to = host->searched_to;
        process->check = check_step(seed, host->searched_to);
        if (verdict == BASE_STAYS)
            process->clean_state = state;
    }
    return verdict != BASE_STAYS;
}
