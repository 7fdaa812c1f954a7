/* A recording by perf, in whatever form: its processes' mappings, and its samples added up by file
 * and offset. Readers feed it events in the order of time. Memory grows only with the number of
 * mappings and of distinct addresses. */
#pragma once

#include "base/error.h"
#include "base/string_pool.h"
#include "counts/perf/address_space.h"
#include "counts/perf/event.h"
#include "counts/steps.h"

enum {
    RECORDING_MAX_PROCESS_MAPPINGS = 1 << 16,
    RECORDING_MAX_MAPPINGS = 1 << 24, /* in all processes together */
};

/* For text that does not say whose a sample is. It has every process's mappings. */
#define RECORDING_ANY_PROCESS UINT32_MAX

#define RECORDED_VMLINUX "[kernel.kallsyms]"

struct recorded_file {
    char *path;
    struct build_id build_id; /* of size 0 if the recording does not tell */
    bool is_kernels;          /* then its offsets count from the start of its code */
    bool lacks_head;          /* or from _stext, where perf found no _text */
    uint64_t traces;          /* samples with branches, whose last branch led here */
    uint64_t hits;            /* the branches and timer samples in it */
};

#define RECORDING_NO_FILE UINT32_MAX

struct recorded_place {
    uint32_t file;
    uint64_t file_offset;
};

struct recording_totals {
    struct sampled_event event; /* whose samples are counted */
    uint64_t of_other_events;   /* samples that are not */
    uint64_t samples, records;
    /* Records that were dropped: the first, unless the kernel is wanted. */
    uint64_t in_kernel, empty;
    /* Ranges between two records that were dropped. */
    uint64_t reversed, impossible;
};

/* Start one with recording_new. */
struct recording {
    /* File 0 takes all samples while nothing has been mapped; its offsets are ELF addresses. */
    VECTOR(struct recorded_file) files;
    struct string_pool file_keys;
    struct steps branches, timer_samples; /* see recording_place for their locations */
    struct table windows;
    struct table processes;
    address_space kernel;
    size_t mappings;
    struct recording_totals totals;
};

struct recording recording_new(void);
void recording_free(struct recording *recording);

/* The number of the file, which is added if it is new. */
uint32_t recording_file(struct recording *recording, const char *path, struct build_id build_id);

/* These fail only past the limits. */
MUST_CHECK struct error *recording_map(struct recording *recording, uint32_t pid,
                                       struct recorded_mapping mapping);
MUST_CHECK struct error *recording_fork(struct recording *recording, uint32_t parent,
                                        uint32_t child);

void recording_exec(struct recording *recording, uint32_t pid);
bool recording_has_process(const struct recording *recording, uint32_t pid);

/* Whether a sample of this event is to be added. The first event of the most use wins: when a
 * better one comes, all samples so far are dropped. */
bool recording_wants(struct recording *recording, struct sampled_event event, bool has_branches);

/* `records` are taken branches, by runtime address, the newest first. */
void recording_add_branches(struct recording *recording, uint32_t pid,
                            const struct address_pair *records, size_t count);
void recording_add_timer_sample(struct recording *recording, uint32_t pid,
                                uint64_t runtime_address);

/* What a location in the recording's steps stands for. */
struct recorded_place recording_place(const struct recording *recording, uint64_t in_steps);
