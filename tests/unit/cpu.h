/* Runs one instruction on the real CPU, from a given state of its registers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cpu_registers {
    uint64_t general[16]; /* in the order of their encodings */
    uint64_t ip, flags;
    uint64_t masks[8];
    uint64_t vectors[32][8];
    uint32_t mxcsr;
};

/* Takes over the signals that stepping needs. */
void cpu_prepare(void);

/* Which lanes of a vector register this CPU has. */
unsigned cpu_lane_count(unsigned vector);

/* False if the instruction faults. `repeats` runs one to its end that stops part-way, as string
 * instructions and gathers do. */
bool cpu_step(struct cpu_registers *registers, bool repeats);
