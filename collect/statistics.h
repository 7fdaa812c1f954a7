/* What sampling has done and cost so far. */
#pragma once

#include "bpf/records.h"

enum { TICK_HISTOGRAM_SIZE = 256 };

struct statistics {
    uint64_t ticks;        /* interrupts that ran a program */
    uint64_t locked_ticks; /* those that caused a second interrupt */
    uint64_t traces, branches, instructions;
    uint64_t cpu_ns;       /* that the traces stand for */
    uint64_t watched_ns;   /* the threads' true CPU time, where ticks do not tell it; else 0 */
    uint64_t period_ns;    /* between traces, now */
    uint64_t timer_ns;     /* between ticks, now */
    uint64_t tick_ns;      /* spent in the kernel programs */
    uint64_t paused_ns;    /* that the ticks of bursts took from threads, with their interrupts */
    uint64_t collector_ns; /* CPU time spent on traces and translation */
    uint64_t translated_bytes, times_emptied;
    uint64_t pending_entries; /* counted and not yet drained: about 64 bytes each */
    uint64_t ends[END_COUNT];
    uint64_t drops[DROP_COUNT];
    uint64_t tick_histogram[TICK_HISTOGRAM_SIZE]; /* traces by whole microseconds in the kernel */
};

struct counter_name {
    const char *name, *meaning;
};

extern const struct counter_name end_names[END_COUNT], drop_names[DROP_COUNT];

/* Whether a trace that ended so went as far as any could. */
bool end_is_complete(enum trace_end end);

uint64_t complete_traces(const struct statistics *statistics);
