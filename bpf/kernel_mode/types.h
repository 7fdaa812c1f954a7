/* As bpf/kernel.h, the further types that sampling the kernel needs. */
#pragma once

#include "bpf/kernel.h"

enum { IORESOURCE_SYSTEM_RAM = 0x01000200 };
enum { SERVING_SOFTIRQ = 0x100, SOFTIRQ_MASK = 0xff00 }; /* in the preemption count */

#define FIELD_OFFSET(type, field)                                                                  \
    ((uint64_t)__builtin_preserve_field_info(((type *)0)->field, BPF_FIELD_BYTE_OFFSET))
#define HAS_FIELD(type, field) bpf_core_field_exists(((type *)0)->field)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct resource {
    uint64_t start, end;
    unsigned long flags;
    struct resource *sibling, *child;
};

/* Two copies of a tree, of which readers take the one that the sequence's lowest bit names. */
struct latch_tree_root {
    struct rb_root tree[2];
};

struct latch_tree_node {
    struct rb_node node[2];
};

struct mod_tree_root {
    struct latch_tree_root root;
    unsigned long addr_min, addr_max;
};

struct mod_tree_node {
    struct module *mod;
    struct latch_tree_node node;
};

struct module_memory {
    void *base;
    unsigned int size;
    struct mod_tree_node mtn;
};

struct module_layout {
    void *base;
    unsigned int size, text_size;
    struct mod_tree_node mtn;
};

struct kernfs_node {
    uint64_t id;
};

struct kobject {
    struct kernfs_node *sd;
};

struct module_kobject {
    struct kobject kobj;
};

struct module {
    struct module_kobject mkobj;
    struct module_memory mem[1];      /* the code comes first */
    struct module_layout core_layout; /* before Linux 6.4 */
};

/* From Linux 6.2 to 6.14. */
struct pcpu_hot {
    int preempt_count;
    uint16_t softirq_pending;
};

struct hrtimer_cpu_base {
    unsigned int cpu;
};

struct context_tracking {
    atomic_t state;
};

struct task_struct___interrupted {
    int rcu_read_lock_nesting;
    int pagefault_disabled;
    unsigned short migration_disabled;
    int lockdep_depth;
    uint64_t curr_chain_key;
};

#pragma clang attribute pop
