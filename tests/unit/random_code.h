/* Random x86-64 instructions, and registers for them that favour the values where faults hide. */
#pragma once

#include <Zydis/Zydis.h>

#include "tests/unit/cpu.h"

struct random_instruction {
    uint8_t bytes[32];
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* False if the random bytes are no instruction. */
bool make_instruction(uint64_t *seed, struct random_instruction *instruction);

void make_registers(uint64_t *seed, struct cpu_registers *registers);

/* Changes the registers, or the displacement, so that each memory operand lies within 256 bytes of
 * `address`, which is below 2 GiB. False if that cannot be done. */
bool aim_at_memory(uint64_t *seed, struct random_instruction *instruction,
                   struct cpu_registers *registers, uint64_t address);

uint64_t thread_base(void);
