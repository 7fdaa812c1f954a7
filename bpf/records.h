/* What the kernel programs and user space exchange: ring buffer records, the table of files, the
 * controls and the counters. Of a process's memory, only places in its code appear here. */
#pragma once

#include "machine/trace.h"

/* A timer sample is sent as a trace without branches. */
enum { RECORD_TRACE = 1, RECORD_TIMER_SAMPLE, RECORD_FILE, RECORD_OUTSIDE };

enum { RECORD_IN_KERNEL = 0x100 }; /* added to the kind of a trace or a timer sample */

/* One state of one file, as the kernel sees it beneath any overlay. Any write changes it. */
struct file_key {
    uint64_t inode, size;
    int64_t changed_seconds;
    uint32_t changed_ns;
    uint32_t device, generation;
    uint32_t unused;
};

/* The kernel's own files have this as their device. The inode is 0 for vmlinux, and for a module
 * that of its folder in /sys/module. Their offsets count from the start of their code. */
#define KERNEL_DEVICE UINT32_MAX

/* The numbers from here on stand for code that the kernel has generated, and last for one trace. */
#define FIRST_GENERATED_FILE (UINT32_MAX - 255)

enum file_state { FILE_WANTED, FILE_READY, FILE_REFUSED };

struct file_entry {
    uint32_t file;        /* its number, never given twice */
    uint32_t state;       /* enum file_state */
    uint32_t code_offset; /* once ready: the file offset of its first executable segment */
    uint32_t asked_pid;   /* the last process in which it was pointed out, and when */
    uint64_t asked_ns;
    uint64_t moves_thread_base; /* unless it is wanted: its code may do so */
};

/* Where a file that user space has not opened yet can be found. */
struct file_request {
    uint16_t kind;          /* RECORD_FILE */
    uint16_t is_executable; /* it is the process's main executable */
    uint32_t file;
    uint32_t pid;
    uint32_t unused;
    uint64_t start, end; /* the mapping's runtime addresses */
    struct file_key key;
};

/* A tick that found its thread outside any file. It tells whose time that was, and no address. */
struct outside_tick {
    uint16_t kind;         /* RECORD_OUTSIDE */
    uint16_t place;        /* DROP_KERNEL, DROP_VDSO or DROP_NO_FILE */
    uint32_t shortfall_ns; /* as in a trace */
    uint64_t period_ns;
    struct owner owner;
};

/* Ticks that gave no trace, and other losses: the name and the meaning. */
#define FOR_EACH_DROP(X)                                                                           \
    X(DROP_OTHER_PROCESS, "other_process", "ticks in a process that was not asked for")            \
    X(DROP_EXCLUDED, "excluded_service", "ticks in services that the settings leave out")          \
    X(DROP_WELL_SAMPLED, "well_sampled", "ticks passed over for programs that lack samples")       \
    X(DROP_LATE, "late", "ticks after the end of their burst")                                     \
    X(DROP_REAL_TIME, "real_time", "ticks in a real-time task or on an isolated CPU")              \
    X(DROP_KERNEL, "kernel", "ticks in the kernel")                                                \
    X(DROP_USER, "user", "ticks in user code, while only the kernel was asked for")                \
    X(DROP_MODE, "mode", "ticks in 32-bit code or in a backward string copy")                      \
    X(DROP_MAPPINGS_BUSY, "mappings_busy", "ticks while another thread changed the mappings")      \
    X(DROP_UNGUARDED, "unguarded", "ticks among threads that could only give timer samples")       \
    X(DROP_VDSO, "vdso", "ticks in the vDSO")                                                      \
    X(DROP_NO_FILE, "no_file", "ticks in generated code, or in a file open for writing")           \
    X(DROP_TARGET, "target", "branches to a target outside mapped files")                          \
    X(DROP_THREAD_STORAGE, "thread_storage", "traces that could not read thread-local storage")    \
    X(DROP_PAUSED, "paused", "ticks while the translations were being emptied")                    \
    X(DROP_MACHINES_BUSY, "concurrent", "ticks while too many other CPUs were in one")             \
    X(DROP_RING_FULL, "ring_full", "records that did not fit in the ring buffer")                  \
    X(DROP_FILES_FULL, "files_full", "files that did not fit in the table of files")               \
    X(DROP_NO_RECORDS, "no_records", "hardware samples without branch records")                    \
    X(DROP_UNREADABLE_FILE, "unreadable_file", "traces in a file that could not be read")          \
    X(DROP_IMPOSSIBLE_RANGE, "impossible_range", "ranges that run backwards or leave the code")

#define DROP_ENUMERATOR(id, name, meaning) id,
enum drop { FOR_EACH_DROP(DROP_ENUMERATOR) DROP_COUNT };

/* The sets of programs that ticks pass over: always, or all but once in so many times. */
enum { PROGRAM_SET_SIZE = 1024, WELL_SAMPLED_STRIDE = 8 };

/* A hardware sample is taken in an NMI, which must be short: see collect/branch_counters.h. */
enum { HARDWARE_DEADLINE_NS = 25000 };

enum clock_call { CALL_CLOCK_GETTIME, CALL_GETTIMEOFDAY, CLOCK_CALL_COUNT };

/* Set before the programs are loaded. */
struct fixed_settings {
    uint64_t ring_wake_bytes;
    uint32_t pid_namespace; /* its inode number */
    uint32_t page_shift;
    uint32_t machine_count;
    uint32_t slot_mask;
    uint32_t clock_calls[CLOCK_CALL_COUNT]; /* offsets within the vDSO; 0 if missing */
};

/* What a tick can do in the running kernel. Where it cannot run ahead, it takes a timer sample. */
enum kernel_reach {
    KERNEL_NOT_SAMPLED,
    KERNEL_HIDES_SYMBOLS, /* so it cannot be sampled at all */
    KERNEL_OTHER_MACHINE,
    KERNEL_LACKS_SYMBOLS,
    KERNEL_IS_CONFIDENTIAL,
    KERNEL_HAS_OTHER_TABLES, /* its page tables do not lead to its memory, as under Xen's PV */
    KERNEL_RUNS_AHEAD,
};

/* Offsets in vmlinux. */
struct kernel_thunks {
    uint32_t start, end; /* of those for indirect branches */
    uint32_t for_returns;
};

/* Written by user space, but for `guards_reads` and what follows it. */
struct controls {
    uint64_t timer_ns;         /* between ticks */
    uint64_t period_ns;        /* between traces; if longer, ticks are skipped at random */
    uint64_t interrupt_ns;     /* what a tick costs besides its program */
    uint64_t identify_address; /* of the caller's, for `identify` and `find_direct_map` */
    uint64_t wake_gap_ns;      /* the least time between wake-ups for missing translations */
    uint32_t paused;           /* ticks must keep off the translations */
    uint32_t generation;       /* of the translations */
    uint32_t samples_real_time;
    uint32_t in_bursts;    /* see bpf/pace.h */
    uint32_t on_trial;     /* ticks are counted and nothing is sent */
    uint32_t kernel_only;  /* ticks in user code are passed over */
    uint32_t guards_reads; /* found on trial: run-ahead works in a process with threads */
    uint32_t kernel_reach; /* enum kernel_reach */
    struct kernel_thunks thunks;
    uint64_t last_wake_ns;
    struct file_key identified;
};

/* One for each CPU, each on cache lines of its own. */
struct cpu_state {
    uint64_t running; /* a tick may be using the translations */
    uint64_t isolated;
    uint64_t bursts, burst_end_ns; /* see bpf/pace.h */
    uint64_t last_tick_ns,
        last_pause_ns;  /* when the last tick of a burst began, and what it took */
    uint64_t paused_ns; /* what all ticks of bursts took */
    uint64_t ticks;
    uint64_t locked_ticks; /* those that cost a second interrupt, to unlock the mappings */
    uint64_t tick_ns;
    uint64_t drops[DROP_COUNT];
} __attribute__((aligned(64)));
