/* As bpf/mapping_lock.h, where a tick cannot lock the mappings. Another thread could then put a
 * device at an address between any check and the load. So the tick never loads from that address.
 * It finds the page in the page tables, makes sure that no mapping has been replaced since the tick
 * began, and reads that page where the kernel's direct map shows it. Whatever happens meanwhile,
 * that is a read of RAM, and it is used only if the page was still the process's afterwards. */
#pragma once

#include "bpf/mappings.h"

enum { PROBES_AT_ONCE = 64 };

struct direct_map {
    uint64_t start; /* while it is being searched for: the next address to try */
    bool is_proven;
};

/* Not among the controls, which a process without privileges can write to. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct direct_map);
} direct_map SEC(".maps");

INLINE struct direct_map *the_direct_map(void)
{
    uint32_t first = 0;
    return bpf_map_lookup_elem(&direct_map, &first);
}

/* A lock of an unknown kind counts as held. */
INLINE bool has_mapping_writer(uint64_t address_space)
{
    const struct rw_semaphore *lock = &((const struct mm_struct *)address_space)->mmap_lock;
    const struct rw_semaphore___real_time *real_time = (const void *)lock;
    if (bpf_core_field_exists(lock->count))
        return BPF_CORE_READ(lock, count.counter) & RWSEM_WRITER_LOCKED;
    return !bpf_core_field_exists(real_time->rwbase) ||
           BPF_CORE_READ(real_time, rwbase.readers.counter) == REAL_TIME_WRITER_BIAS;
}

/* A writer that has finished has changed the version, so the lock is read first. */
INLINE bool mappings_held_still(struct machine *m)
{
    const struct host *host = HOST(m);
    return !host->direct_map || (!has_mapping_writer(host->address_space) &&
                                 mappings_version(host->address_space) == host->version);
}

INLINE bool guard_reads(struct machine *m, struct cpu_state *cpu, uint64_t runtime_address)
{
    (void)cpu, (void)runtime_address;
    const struct direct_map *map = the_direct_map();
    if (!map || !map->is_proven)
        return false;
    uint64_t address_space = (uint64_t)BPF_CORE_READ(current_task(), mm);
    HOST(m)->direct_map = map->start;
    HOST(m)->flushes = arch_flush_count(address_space);
    HOST(m)->version = mappings_version(address_space);
    return !has_mapping_writer(address_space);
}

/* Where to read the address, or 0. */
FUNCTION uint64_t find_page(struct machine *m, uint64_t runtime_address)
{
    if (!m)
        return 0;
    const struct host *host = HOST(m);
    uint64_t address =
        arch_direct_address(host->address_space, host->direct_map, host->flushes, runtime_address);
    FORGET_MEMORY();
    return mappings_held_still(m) ? address : 0;
}

/* As host_read. */
INLINE long read_process(struct machine *m, void *bytes, uint32_t size, uint64_t runtime_address)
{
    if (!HOST(m)->direct_map) /* a lone thread */
        return bpf_probe_read_user(bytes, size, (const void *)runtime_address);
    uint64_t address = find_page(m, runtime_address);
    return !address || bpf_probe_read_kernel(bytes, size, (const void *)address) ||
           arch_flush_count(HOST(m)->address_space) != HOST(m)->flushes;
}

INLINE void try_guarding_reads(volatile struct controls *control)
{
    const struct direct_map *map = the_direct_map();
    control->guards_reads = map && map->is_proven;
}

/* Whether both ways of reading give the same word of the caller's. */
INLINE bool reads_alike(uint64_t address_space, uint64_t start, uint64_t runtime_address)
{
    uint64_t address =
        arch_direct_address(address_space, start, arch_flush_count(address_space), runtime_address);
    uint64_t word = 0, same = 0;
    return address && !bpf_probe_read_user(&word, sizeof word, (const void *)runtime_address) &&
           !bpf_probe_read_kernel(&same, sizeof same, (const void *)address) && word == same;
}

/* Run by user space, with the address of a random word, for as long as it returns 1. Each run is
 * short, since nothing can preempt it. */
SEC("raw_tp")
int find_direct_map(void *unused)
{
    (void)unused;
    const struct controls *control = the_controls();
    struct direct_map *map = the_direct_map();
    uint64_t address_space = (uint64_t)BPF_CORE_READ(current_task(), mm);
    if (!control || !map || (has_maple_tree() && !counts_mapping_changes()))
        return 0;
    if (!map->start)
        map->start = arch_below_direct_map(address_space);
    KEEP_LOOP
    for (int i = 0; i < PROBES_AT_ONCE; i++, map->start += ARCH_DIRECT_MAP_ALIGNMENT) {
        if (bpf_probe_read_kernel(&(char){0}, 1, (const void *)map->start))
            continue;
        map->is_proven = reads_alike(address_space, map->start, control->identify_address) &&
                         !has_mapping_writer(address_space);
        return 0;
    }
    return map->start < address_space; /* which lies in the direct map */
}
