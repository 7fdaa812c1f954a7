/* The interpreter's state for one tick: private copies of the registers and of the memory that it
 * touches. Each byte is known or unknown. Nothing here is ever written to the process.
 *
 * The interpreter is compiled into BPF, and natively for tests. Its includer, the host, defines the
 * host_ functions. */
#pragma once

#include "bpf/records.h"

#ifdef __bpf__
/* The verifier checks a global function once, whatever calls it, but trusts no pointer to it. */
#define FUNCTION __attribute__((noinline))
#else
#define FUNCTION static __attribute__((unused))
#endif
#define INLINE static inline __attribute__((always_inline, unused))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define KEEP_LOOP _Pragma("clang loop unroll(disable)")

enum {
    LINE_BYTES = 256, /* read at once: the call costs far more than the bytes */
    LINE_COUNT = 256,
    BUCKET_COUNT = 1024,
    REGION_COUNT = 32,
    TARGET_COUNT = 1024,
    FORGOTTEN_COUNT = 4,
};

enum {
    REGION_READABLE = 1, /* plain memory: reading it changes nothing */
    REGION_SHARED = 2,
    REGION_WRITABLE = 4,
    REGION_MODIFIED = 8, /* its code may differ from the file's */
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

struct machine {
    uint32_t pc; /* the next micro-op */
    uint32_t flags, flags_unknown;
    uint32_t window_start, window_size; /* file offsets that may run without another check */
    uint32_t generation;                /* of the translations */
    location file;                      /* of the running code, at offset 0 */
    uint64_t fences;
    uint64_t loaded; /* the last slow load's value */
    uint64_t deadline_ns;
    uint64_t address_space, mapping_tree; /* the host's */
    uint32_t instruction_limit;
    uint32_t lines_used, regions_used, forgotten_used;
    bool shares_memory; /* with another thread or process */
    bool lost_target;
    uint8_t unknown[REG_COUNT];
    uint64_t value[REG_COUNT];
    struct {
        uint64_t start, end;
    } forgotten[FORGOTTEN_COUNT]; /* memory that long copies overwrote */
    struct region regions[REGION_COUNT];
    uint8_t buckets[BUCKET_COUNT] __attribute__((aligned(8)));
    uint64_t scratch[LINE_BYTES / 8];
    struct line lines[LINE_COUNT]; /* the first stands for none */
    struct target targets[TARGET_COUNT];
    struct trace trace;
};

/* Zero on success. */
INLINE long host_read(void *bytes, uint32_t size, uint64_t runtime_address);

/* These two give NULL out of bounds; the second wraps `number` around first. */
INLINE struct uop *host_op(uint32_t number);
INLINE const struct index_slot *host_slot(uint32_t number);

/* Describes the mapping at the address, as it is now and stays for the tick. False if none. */
INLINE bool host_find_region(struct machine *m, uint64_t runtime_address, struct region *region);

INLINE uint64_t host_time_ns(void);

/* Hides a value from the compiler, which else drops masks that the verifier needs to see, and
 * turns arithmetic into branches that the CPU cannot predict. */
INLINE uint64_t opaque(uint64_t value)
{
    __asm__ volatile("" : "+r"(value));
    return value;
}

#define ELEMENT(array, index) (array)[opaque(index) & (sizeof(array) / sizeof((array)[0]) - 1)]

/* The bits and the bytes that a value with this slack has. */
INLINE uint64_t bits_of(uint64_t slack)
{
    return UINT64_MAX >> slack;
}

INLINE uint64_t bytes_of(uint64_t slack)
{
    return UINT64_C(0xff) >> (slack >> 3);
}

INLINE uint64_t sign_extend(uint64_t value, uint64_t slack)
{
    return (uint64_t)((int64_t)(value << slack) >> slack);
}

/* All ones unless the value, which is below 2^63, is zero. */
INLINE uint64_t any(uint64_t value)
{
    return (uint64_t)((int64_t)opaque(-value) >> 63);
}

/* From one bit for each byte to 0xff for each. */
INLINE uint64_t spread_bytes(uint64_t bytes)
{
    uint64_t bits = (bytes & 0xff) * 0x0101010101010101 & 0x8040201008040201;
    return ((bits + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101) * 0xff;
}

/* From the top bit of each byte to one bit for each. */
INLINE uint64_t gather_bytes(uint64_t value)
{
    return (value & 0x8080808080808080) * 0x0002040810204081 >> 56;
}

INLINE uint64_t count_ones(uint64_t value)
{
    value -= value >> 1 & 0x5555555555555555;
    value = (value & 0x3333333333333333) + (value >> 2 & 0x3333333333333333);
    return opaque((value + (value >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/* The position of the highest set bit, plus one. */
INLINE uint64_t bit_length(uint64_t value)
{
    for (unsigned shift = 1; shift < 64; shift *= 2)
        value |= value >> shift;
    return count_ones(value);
}

INLINE uint64_t multiply_high(uint64_t a, uint64_t b)
{
    uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b, a_high = a >> 32, b_high = b >> 32;
    uint64_t middle = a_high * b_low + (a_low * b_low >> 32);
    return a_high * b_high + (middle >> 32) + ((a_low * b_high + (uint32_t)middle) >> 32);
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
    m->trace.end = (uint16_t)cause;
    return 1;
}

INLINE bool has_ended(const struct machine *m)
{
    return m->trace.end != END_COUNT;
}
