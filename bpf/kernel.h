/* The few kernel types that the programs read, with only the fields that they use. libbpf finds
 * the real offsets when it loads them. A name with ___ is one release's variant of a type. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdint.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#if __clang_major__ < 16
#error "the kernel refuses what this clang makes of these programs: set CLANG to clang 16 or later"
#endif

enum {
    VM_READ = 0x1,
    VM_WRITE = 0x2,
    VM_EXEC = 0x4,
    VM_SHARED = 0x8,
    VM_PFNMAP = 0x400,
    VM_IO = 0x4000,
    VM_MIXEDMAP = 0x10000000,
};

enum { S_IFMT = 0170000, S_IFREG = 0100000 };
enum { SCHED_FIFO = 1, SCHED_RR = 2, SCHED_DEADLINE = 6 };
enum { PF_FORKNOEXEC = 0x40 };
enum { RWSEM_WRITER_LOCKED = 1, REAL_TIME_WRITER_BIAS = 1 << 30 };
enum { DUMPABLE_MASK = 3, DUMPABLE_BY_USER = 1 };

/* The top bit of a change time's nanoseconds only says that someone has asked for it. */
#define CTIME_NS_MASK 0x7fffffffU

/* The maple tree, which holds a process's mappings since 6.1. A pointer to a node has the node's
 * type in bits 3 to 6. A node is a parent, the pivots, and then one slot more than pivots. */
enum { MAPLE_LEAF = 1, MAPLE_ALLOCATION_RANGE = 3 };
enum { MAPLE_NODE_BYTES = 256, MAPLE_RANGE_PIVOTS = 15, MAPLE_ALLOCATION_PIVOTS = 9 };

typedef struct {
    int counter;
} atomic_t;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block {
    uint32_t s_dev;
    unsigned long s_magic;
};

struct address_space {
    atomic_t i_mmap_writable;
};

struct inode {
    unsigned short i_mode;
    struct super_block *i_sb;
    struct address_space *i_mapping;
    unsigned long i_ino;
    int64_t i_size;
    int64_t i_ctime_sec;
    uint32_t i_ctime_nsec;
    uint32_t i_generation;
    atomic_t i_writecount;
};

struct timespec64 {
    int64_t tv_sec;
    long tv_nsec;
};

struct inode___before_6_6 {
    struct timespec64 i_ctime;
};

struct inode___before_6_11 {
    struct timespec64 __i_ctime;
};

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct qstr d_name;
};

struct path {
    struct dentry *dentry;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
};

struct rb_node {
    struct rb_node *rb_right, *rb_left;
};

struct rb_root {
    struct rb_node *rb_node;
};

struct maple_tree {
    void *ma_root;
};

struct mm_context {
    void *vdso;
};

struct rw_semaphore {
    struct {
        int64_t counter;
    } count;
};

struct rw_semaphore___real_time {
    struct {
        atomic_t readers;
    } rwbase;
};

struct seqcount {
    unsigned int sequence;
};

struct mm_struct {
    struct mm_context context;
    struct maple_tree mm_mt;
    atomic_t mm_users;
    int map_count;
    struct rw_semaphore mmap_lock;
    struct seqcount mm_lock_seq;
    unsigned long total_vm, data_vm, exec_vm;
    unsigned long start_code, end_code, start_data, brk;
    struct file *exe_file;
};

struct mm_struct___before_6_1 {
    struct rb_root mm_rb;
    uint64_t vmacache_seqnum;
};

struct mm_struct___before_6_14 {
    int mm_lock_seq;
};

/* Later the flags became a struct around the same word. */
struct mm_struct___plain_flags {
    unsigned long flags;
};

struct mm_flags {
    unsigned long __mm_flags[1];
};

struct mm_struct___wrapped_flags {
    struct mm_flags flags;
};

struct vm_area_struct {
    unsigned long vm_start, vm_end;
    struct mm_struct *vm_mm;
    unsigned long vm_flags;
    unsigned int vm_lock_seq;
    struct anon_vma *anon_vma;
    const struct vm_operations_struct *vm_ops;
    unsigned long vm_pgoff;
    struct file *vm_file;
};

struct vm_area_struct___before_6_1 {
    struct rb_node vm_rb;
    struct vm_area_struct *vm_next;
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

enum task_dumpable { TASK_DUMPABLE_OFF };

struct task_exec_state {
    enum task_dumpable dumpable;
};

typedef struct {
    uint32_t val;
} kuid_t;

typedef struct {
    uint32_t val;
} kgid_t;

struct cred {
    kuid_t uid, suid, euid;
    kgid_t gid, sgid, egid;
};

struct task_struct {
    const struct cred *real_cred;
    unsigned int flags, policy;
    unsigned long nvcsw, nivcsw;
    char comm[16];
    struct mm_struct *mm;
    struct task_exec_state *exec_state;
    struct task_struct *group_leader, *real_parent;
    struct pid *thread_pid;
    uint64_t start_boottime;
    uint64_t self_exec_id;
};

#pragma clang attribute pop

/* Read its fields with TASK_FIELD. */
#ifdef PORTABLE
#define current_task() ((struct task_struct *)bpf_get_current_task())
#else
#define current_task() bpf_get_current_task_btf()
#endif
