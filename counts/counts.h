/* Counts: for one build of one file, how often each address range ran and each branch was taken.
 * They hold no names. Samples from different sources or rates stay in separate parts, so adding
 * counts is exact and associative; the parts are weighed against each other only when read. */
#pragma once

#include "base/table.h"
#include "base/vector.h"
#include "elf/build_id.h"

/* Stored in files: never renumber. */
enum source { SOURCE_HARDWARE, SOURCE_RUNAHEAD, SOURCE_IP, SOURCE_COUNT };

extern const char *const source_names[SOURCE_COUNT];

/* A million ranges run cover the hot code of most programs, whose counts then rank as full. */
enum { AMPLE_SAMPLES = 1000000 };

/* Stands for the end of a branch that lies in another file. */
#define COUNTS_OUTSIDE UINT64_C(0)

/* ELF addresses. A range runs from one instruction through another, both included; a plain timer
 * sample is a range of one instruction. */
struct address_pair {
    uint64_t from, to;
};

struct pair_count {
    struct address_pair pair;
    uint64_t count;
};

/* A range, and the branch that ended it, within a call that was to return to a known address. */
struct context_count {
    struct context_step {
        uint64_t return_address;
        struct address_pair range;
        uint64_t target; /* COUNTS_OUTSIDE also if it returned, or took no branch */
    } step;
    uint64_t count;
};

struct counts_part {
    enum source source;
    uint64_t period_ns;    /* CPU time between traces; 0 if unknown */
    uint64_t traces;       /* that began in this file */
    uint64_t cpu_ns;       /* the CPU time that they stand for; 0 if unknown */
    struct table ranges;   /* of struct pair_count */
    struct table branches; /* of struct pair_count */
    struct table contexts; /* of struct context_count: some of the above again, by their caller */
};

/* Zeroed counts are empty. */
struct counts {
    struct build_id build_id; /* see elf_file_identity */
    char *path;               /* where the file was seen, as a hint; may be NULL */
    VECTOR(struct counts_part) parts;
};

/* Leaves the counts empty. Also a scope guard. */
void counts_free(struct counts *counts);

/* The part for this source and period, added if it is new. Valid until the next is added. */
struct counts_part *counts_part(struct counts *counts, enum source source, uint64_t period_ns);

/* Adds to one entry of a part's `ranges` or `branches`. */
void counts_bump(struct table *pairs, uint64_t from, uint64_t to, uint64_t count);

/* A copy of a part's `ranges` or `branches`, by address. The caller frees it. */
struct pair_count *counts_sorted(const struct table *pairs);

/* The same two for a part's `contexts`. The order is that of the step's members. */
void counts_bump_context(struct table *contexts, struct context_step step, uint64_t count);
struct context_count *counts_sorted_contexts(const struct table *contexts);

/* The ranges, branches and contexts in all parts. */
size_t counts_entries(const struct counts *counts);

/* Adds counts of the same build. `sum` takes the build id if it has none. Of two paths it keeps
 * the one that sorts first, so that the order of adding leaves no trace. */
void counts_add(struct counts *sum, const struct counts *more);

/* The same, but it leaves `more` empty, and copies nothing into an empty sum. */
void counts_move(struct counts *sum, struct counts *more);

uint64_t counts_traces(const struct counts *counts);
uint64_t counts_cpu_ns(const struct counts *counts);
