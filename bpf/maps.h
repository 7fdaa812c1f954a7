/* The programs' maps and settings. User space sizes the maps before it loads the programs. */
#pragma once

#include "arch/cpu_constants.h"
#include "bpf/kernel.h"
#include "bpf/records.h"
#include "machine/state.h"

const volatile struct fixed_settings settings SEC(".rodata.settings") = {0};
const volatile struct cpu_constants cpu_constants SEC(".rodata.cpu") = {0};

#define SHARED_ARRAY(value_type)                                                                   \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_ARRAY);                                                          \
        __uint(map_flags, BPF_F_MMAPABLE);                                                         \
        __uint(max_entries, 1);                                                                    \
        __type(key, uint32_t);                                                                     \
        __type(value, value_type);                                                                 \
    }

SHARED_ARRAY(struct controls) controls SEC(".maps");
SHARED_ARRAY(struct cpu_state) cpus SEC(".maps");
SHARED_ARRAY(struct uop) ops SEC(".maps");
SHARED_ARRAY(struct index_slot) slots SEC(".maps");

/* Those of bpf/pool.h, and then one for `identify`. */
SHARED_ARRAY(struct machine) machines SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __type(key, struct file_key);
    __type(value, struct file_entry);
} files SEC(".maps");

#define PROGRAM_SET                                                                                \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_HASH);                                                           \
        __uint(max_entries, PROGRAM_SET_SIZE);                                                     \
        __type(key, struct program_key);                                                           \
        __type(value, bool);                                                                       \
    }

PROGRAM_SET excluded SEC(".maps");
PROGRAM_SET well_sampled SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

#define RECENT_ENTRIES(key_type, value_type, count)                                                \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_LRU_HASH);                                                       \
        __uint(max_entries, count);                                                                \
        __type(key, key_type);                                                                     \
        __type(value, value_type);                                                                 \
    }

/* NULL if the map is full. */
INLINE void *find_or_add(void *map, const void *key, const void *fresh)
{
    void *found = bpf_map_lookup_elem(map, key);
    if (found)
        return found;
    bpf_map_update_elem(map, key, fresh, BPF_NOEXIST);
    return bpf_map_lookup_elem(map, key);
}

INLINE struct controls *the_controls(void)
{
    uint32_t first = 0;
    return bpf_map_lookup_elem(&controls, &first);
}

INLINE void *of_this_cpu(void *map)
{
    uint32_t cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(map, &cpu);
}

/* Returns 0, to be returned in turn. */
INLINE int count_drop(uint64_t reason)
{
    struct cpu_state *cpu = of_this_cpu(&cpus);
    if (cpu && reason < DROP_COUNT)
        cpu->drops[reason]++;
    return 0;
}

INLINE const struct code_index *host_index(void)
{
    return 0;
}

INLINE struct uop *index_op(const struct code_index *index, uint32_t number)
{
    (void)index;
    return bpf_map_lookup_elem(&ops, &number);
}

INLINE struct index_slot *index_slot(const struct code_index *index, uint32_t number)
{
    (void)index;
    number &= settings.slot_mask;
    return bpf_map_lookup_elem(&slots, &number);
}

INLINE uint64_t host_time_ns(void)
{
    return bpf_ktime_get_ns();
}
