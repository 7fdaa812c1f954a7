/* What a tick gives: the branches that one thread takes in a row, as places in files. */
#pragma once

#include "machine/code_index.h"

/* Why a trace ended: the name, whether the trace went as far as any could, and the meaning. */
#define FOR_EACH_END(X)                                                                            \
    X(END_FULL, "full", true, "reached its full length")                                           \
    X(END_SYSTEM_CALL, "system_call", true, "reached a system call, or the end of one")            \
    X(END_SPIN, "spin", false, "reached a spin-wait")                                              \
    X(END_INSTRUCTION, "instruction", false, "met an instruction that cannot be passed")           \
    X(END_CONDITION, "condition", false, "a branch depends on an unknown value")                   \
    X(END_TARGET, "target", false, "a branch goes to an unknown address")                          \
    X(END_ADDRESS, "address", false, "a store goes to an unknown or forbidden address")            \
    X(END_UNTRANSLATED, "untranslated", false, "met code that is not translated yet")              \
    X(END_FOREIGN_CODE, "foreign_code", false, "met generated or modified code")                   \
    X(END_CAPACITY, "capacity", false, "touched more memory than a tick can hold")                 \
    X(END_TIME, "time", false, "ran out of time")

#define END_ENUMERATOR(id, name, complete, meaning) id,
enum trace_end { FOR_EACH_END(END_ENUMERATOR) END_COUNT };

enum { MAX_BRANCHES = 1024, FULL_INSTRUCTIONS = 1024 };
enum { FULL_KERNEL_INSTRUCTIONS = 256 }; /* there a tick must translate all that it runs */

struct branch {
    location from, to; /* NO_LOCATION outside files: in the kernel, or the vDSO */
    uint32_t kind;     /* as a branch op's `b`; hardware's records all pass for jumps */
} __attribute__((packed, aligned(4)));

enum { FRAME_WORDS = 32, FRAME_LINK_WORD = FRAME_WORDS - 1 };

/* The outermost stack frame that a trace ran in. The trace neither entered nor left it, so only
 * the stack tells its caller. */
struct outer_frame {
    location place; /* where the trace first ran in it, or NO_LOCATION */
    /* The words from the stack pointer up, at that moment. One that points into the same mapping of
     * code is given as a file offset, and any other as 0. Where calls leave their return address
     * in a link register, the last word is that register's. */
    uint32_t words[FRAME_WORDS];
};

/* All processes that run one executable under one name in one cgroup. Renaming the file does not
 * change it. */
struct program_key {
    uint64_t cgroup; /* the id in the unified hierarchy */
    uint64_t inode;
    uint32_t device, generation;
    char command[16]; /* the start of the name that it was started by, unless it has set another */
};

/* The process that a trace came from. */
struct owner {
    struct program_key program;
    uint64_t start_ns; /* since boot */
    uint64_t parent_start_ns;
    uint32_t pid; /* in the sampler's pid namespace */
    uint32_t uid;
    uint32_t dumpable;    /* 0 if its own user may not inspect it, as when it is setuid */
    uint32_t parent_pid;  /* 0 if it has none in that namespace */
    char executable[256]; /* its file's present name; zero after the end */
};

/* The thread ran from `start` to the first branch, from each target to the next branch, and from
 * the last target through `stop`. Either may be NO_LOCATION. Oldest branch first. */
struct trace {
    uint16_t kind;     /* of record: the host's to set */
    uint8_t end;       /* enum trace_end */
    bool needs_wanted; /* it was the worse for the lack of `wanted`, not just slower */
    uint32_t branch_count;
    uint32_t instructions;
    uint32_t tick_ns;
    uint32_t waited_ns;    /* for data that was not in the CPU's caches, as the thread will too */
    uint32_t shortfall_ns; /* of its period: it stands for that much less CPU time */
    uint64_t period_ns;
    bool starts_system_call, ends_system_call; /* set only in the kernel */
    struct owner owner;
    location start, stop;
    location wanted; /* code that is not translated, or NO_LOCATION */
    struct outer_frame frame;
    struct branch branches[MAX_BRANCHES];
};
