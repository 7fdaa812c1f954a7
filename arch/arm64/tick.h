/* arm64, as arch/tick.h asks for it. Include that instead. */
#pragma once

#include "arch/arm64/instruction_set.h"

/* libbpf finds the real offsets. */
struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
    unsigned int vl[2]; /* the bytes of a vector: for SVE and, since Linux 5.19, for SME */
} __attribute__((preserve_access_index));

struct task_struct___arm64 {
    struct thread_struct thread;
} __attribute__((preserve_access_index));

/* VM_MTE, which moved in Linux 6.12. Reading tagged memory without its tags is a fault, which the
 * CPU may report later, to the process. Where either bit means something else, as a protection key,
 * leaving the mapping unread loses little. */
#define ARCH_UNREADABLE_MAPPING (UINT64_C(1) << 32 | UINT64_C(1) << 36)
#define ARCH_REORDERS_MEMORY true
#define ARCH_PROGRAMS_SET_THREAD_BASE true
#define ARCH_RUNS_AHEAD_IN_KERNEL 0
#define ARCH_KERNEL_HEAD_BYTES 0x10000

INLINE uint64_t arch_program_counter(tick_registers *registers)
{
    return registers->pc;
}

INLINE enum tick_mode arch_tick_mode(tick_registers *registers)
{
    enum { EXCEPTION_LEVEL = 0xc, AARCH32 = 0x10 };
    uint64_t state = registers->pstate;
    return state & AARCH32 ? MODE_UNSUPPORTED : state & EXCEPTION_LEVEL ? MODE_KERNEL : MODE_USER;
}

/* A tick cannot tell whether the thread is in SME's mode, where vectors may have another length. */
INLINE void copy_vector_length(struct machine *m, const struct task_struct___arm64 *task)
{
    uint32_t bytes = task->thread.vl[0];
    enum { FIELD_EXISTS = 2 };
    uint32_t streaming =
        __builtin_preserve_field_info(task->thread.vl[1], FIELD_EXISTS) ? task->thread.vl[1] : 0;
    if (!streaming || streaming == bytes)
        set_register(m, ARM64_VECTOR_BYTES, bytes);
}

INLINE void arch_copy_registers(struct machine *m, tick_registers *registers,
                                const struct task_struct *task,
                                const volatile struct cpu_constants *constants)
{
#pragma clang loop unroll(full)
    for (int reg = 0; reg <= ARM64_LINK; reg++)
        m->value[reg] = registers->regs[reg];
    m->value[ARM64_STACK] = registers->sp;
    m->value[ARM64_SIGNATURE_BITS] = constants->signature_bits;
    m->value[ARM64_ZERO_BLOCK] = constants->zero_block;
    __builtin_memset(m->unknown, 0, ARM64_ZERO_BLOCK + 1);
    copy_vector_length(m, (const void *)task);
    m->flags = arm64_flags(opaque(registers->pstate) >> 28);
    m->flags_unknown = 0;
}

INLINE uint64_t arch_saved_thread_base(const struct task_struct *task)
{
    return ((const struct task_struct___arm64 *)task)->thread.uw.tp_value;
}
