/* The kernel programs of one source, loaded with their maps. */
#pragma once

#include "collect/channels.h"

/* Zeroes ask for the defaults. */
struct program_sizes {
    uint32_t code_bytes; /* for translations and their index; 24 MiB */
    uint32_t ring_bytes; /* a power of two; 4 MiB */
    uint32_t max_files;  /* 4,096 */
    double budget;       /* the share of each CPU that ticks may take; a half */
    bool machine_for_each_cpu;
    bool with_kernel; /* takes the programs that sample the kernel too */
    bool is_portable; /* for tests: takes those programs, although the others may work */
};

struct programs {
    struct bpf_object *object;
    int tick_fd; /* the program for perf events to run */
    struct shared_arrays arrays;
};

/* The first is faster than the second, and needs Linux 5.17 or so, as does the third. See
 * bpf/portable.bpf.c and bpf/with_kernel.bpf.c. */
enum program_build { PROGRAMS_CURRENT, PROGRAMS_PORTABLE, PROGRAMS_WITH_KERNEL };

/* The programs built into sprofd, as an ELF image. */
const void *programs_image(enum program_build build, size_t *size);

/* How many ticks can run at once: a few more than twice the mean that the budget allows. Each takes
 * about 170 KiB. */
uint32_t programs_machine_count(double budget, uint32_t online, uint32_t possible);

/* Loads `identify` and the named program of an image. Lack of privilege has the code EPERM. */
MUST_CHECK struct error *programs_load(struct programs *programs, const void *image, size_t size,
                                       const char *name, enum source source,
                                       struct program_sizes sizes);

/* Accepts zeroed programs, and those that failed to load. */
void programs_unload(struct programs *programs);
