/* The interpreter's state for one tick: private copies of the registers and of the memory that it
 * touches. Each byte is known or unknown. Nothing here is ever written to the process.
 *
 * The interpreter is compiled into BPF, and natively for tests. Its includer, the host, defines the
 * host_ functions. */
#pragma once

#include "machine/instruction_set.h"
#include "machine/trace.h"

enum {
    LINE_BYTES = 256, /* read at once: the call costs far more than the bytes */
    LINE_COUNT = 256,
    SCRATCH_BYTES = 256, /* holds a line, or whatever the host copies */
    BUCKET_COUNT = 1024,
    REGION_COUNT = 32,
    TARGET_COUNT = 1024,
    FORGOTTEN_COUNT = 4,
    HOST_WORDS = 24,
};

enum {
    REGION_READABLE = 1, /* plain memory: reading it changes nothing */
    REGION_SHARED = 2,
    REGION_WRITABLE = 4,
    REGION_MODIFIED = 8,      /* its code may differ from the file's */
    REGION_UNIDENTIFIED = 16, /* executable, and not yet looked into */
    REGION_SETTLED = 32,      /* user space has accepted its file */
    REGION_FIRST_HOST_FLAG = 64,
};

/* One mapping of the process. */
struct region {
    uint64_t start, end;
    uint64_t bias;    /* runtime address minus file offset */
    uint64_t backing; /* equal for mappings of one file; 0 for anonymous memory */
    uint32_t file;    /* 0 unless it holds a file's code */
    uint32_t flags;
};

/* The bit masks have one bit for each byte. */
struct line {
    uint64_t tag; /* its address, plus the number of fences before it was read */
    uint8_t next; /* in its bucket */
    bool is_code; /* so no fence shows it changed */
    uint64_t unknown[LINE_BYTES / 64];
    uint64_t written[LINE_BYTES / 64];
    uint8_t bytes[LINE_BYTES + 8];
};

/* A recent target of an indirect branch. These outlive the tick. */
struct target {
    location place;
    uint32_t op;
    uint32_t generation;
};

/* What a step lacks. It returns for it, since calling down would take too much of the stack. */
enum need {
    NEED_NOTHING,
    NEED_MAPPING,            /* at `needed_address`; then the step is taken again */
    NEED_TARGET_TRANSLATION, /* the current op is a taken branch, to `needed_address` */
    NEED_NEXT_TRANSLATION,   /* the current op ends a run of ops, or lies outside the window */
};

/* Whatever is used often starts within 32 KiB, which is as far as one BPF instruction reaches. */
struct machine {
    uint32_t pc; /* the next micro-op */
    uint32_t flags, flags_unknown;
    uint32_t window_start, window_size; /* file offsets that may run without another check */
    uint32_t generation;                /* of the translations */
    uint32_t own_generation;            /* of the ops that this tick has made; above 2^31 */
    uint32_t next_own_op, own_ops_end;  /* this CPU's room for those */
    uint32_t first_shared_op;           /* all CPUs' own ops lie below it */
    location file;                      /* of the running code, at offset 0 */
    uint64_t fences;
    uint64_t loaded; /* the last slow load's value */
    uint64_t began_ns;
    uint64_t outer_stack, outer_address; /* where the trace first ran in its outermost frame */
    uint64_t outer_link;                 /* the link register there, or 0 */
    uint64_t quickest_read_ns;           /* of late, on this CPU */
    uint64_t needed_address;
    uint32_t need;
    uint32_t steps, steps_at_clock_read;
    uint32_t most_instructions; /* of the trace; the host may raise it */
    int32_t call_depth;         /* below the outermost frame */
    uint32_t lines_used, regions_used, forgotten_used;
    bool shares_memory; /* with another thread or process */
    bool in_kernel;     /* the host's to set */
    bool lost_target;
    uint8_t unknown[REG_COUNT];
    uint64_t value[REG_COUNT];
    struct {
        uint64_t start, end;
    } forgotten[FORGOTTEN_COUNT]; /* memory that long copies overwrote */
    struct region regions[REGION_COUNT];
    uint8_t region_hints[64]; /* by address; any may be wrong */
    uint8_t buckets[BUCKET_COUNT] __attribute__((aligned(8)));
    uint64_t scratch[SCRATCH_BYTES / 8];
    union translation_room room;
    uint64_t host[HOST_WORDS]; /* for its own use */
    struct trace trace;
    struct line lines[LINE_COUNT]; /* the first stands for none */
    struct target targets[TARGET_COUNT];
};

/* Zero on success. The bytes lie within one page. */
INLINE long host_read(struct machine *m, void *bytes, uint32_t size, uint64_t runtime_address);

INLINE const struct code_index *host_index(void);

/* Describes the mapping at the address, as it is now and stays for the tick. False if none. */
INLINE bool host_find_region(struct machine *m, uint64_t runtime_address, struct region *region);

/* Finds which file's code an executable region holds. */
INLINE void host_identify(struct machine *m, struct region *region);

/* If the host knows the function at the address, does what it would, up to its return. Gives where
 * that leads, or 0. It is asked only about code that cannot be interpreted. */
INLINE uint64_t host_pass_call(struct machine *m, uint64_t runtime_address);

INLINE uint64_t host_time_ns(void);

INLINE void set_register(struct machine *m, uint8_t reg, uint64_t value)
{
    m->value[reg] = value;
    m->unknown[reg] = 0;
}

/* Writes an op's result. */
INLINE void put(struct machine *m, const struct uop *u, uint64_t value, uint64_t unknown)
{
    uint64_t slack = u->slack, dst = u->dst;
    m->value[dst] = value & bits_of(slack);
    m->unknown[dst] = (uint8_t)(unknown & bytes_of(slack));
}

/* Ends the trace. Returns 1, as every function does that may end it. */
INLINE int end_trace(struct machine *m, enum trace_end cause)
{
    m->trace.end = (uint8_t)cause;
    return 1;
}

/* Stops the steps until the need is met. Returns 1 likewise. */
INLINE int ask_for(struct machine *m, enum need need, uint64_t address)
{
    m->need = need;
    m->needed_address = address;
    return 1;
}

INLINE bool has_ended(const struct machine *m)
{
    return m->trace.end != END_COUNT;
}
