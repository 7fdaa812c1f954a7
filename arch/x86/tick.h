/* x86-64, as arch/tick.h asks for it. Include that instead. */
#pragma once

#include "arch/x86/instruction_set.h"

#define ARCH_UNREADABLE_MAPPING 0
#define ARCH_REORDERS_MEMORY false
#define ARCH_PROGRAMS_SET_THREAD_BASE false
#define ARCH_RUNS_AHEAD_IN_KERNEL 1
#define ARCH_KERNEL_HEAD_BYTES 0

enum { X86_DIRECTION_FLAG = 0x400, X86_USER_CODE_SEGMENT = 0x33, X86_TLS_SEGMENTS = 3 };

/* libbpf finds the real offsets. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct desc_struct {
    uint16_t limit0;
};

struct thread_struct {
    struct desc_struct tls_array[X86_TLS_SEGMENTS];
    unsigned long fsbase;
};

struct mm_context___x86 {
    struct ldt_struct *ldt;
    struct {
        int64_t counter;
    } tlb_gen;
};

struct mm_struct___x86 {
    struct mm_context___x86 context;
    void *pgd;
};

struct task_struct___x86 {
    struct mm_struct___x86 *mm;
    struct thread_struct thread;
};

#pragma clang attribute pop

INLINE uint64_t arch_program_counter(tick_registers *registers)
{
    return registers->rip;
}

/* 32-bit code is not interpreted, nor are strings copied backwards. */
INLINE enum tick_mode arch_tick_mode(tick_registers *registers)
{
    uint64_t code_segment = opaque(registers->cs) & 0xffff;
    if (!(code_segment & 3))
        return MODE_KERNEL;
    return code_segment != X86_USER_CODE_SEGMENT || opaque(registers->eflags) & X86_DIRECTION_FLAG
               ? MODE_UNSUPPORTED
               : MODE_USER;
}

INLINE void arch_copy_registers(struct machine *m, tick_registers *registers,
                                const struct task_struct *task,
                                const volatile struct cpu_constants *constants)
{
    (void)task, (void)constants;
    tick_registers *r = registers;
    uint64_t *value = m->value;
    value[0] = r->rax, value[1] = r->rcx, value[2] = r->rdx, value[3] = r->rbx;
    value[4] = r->rsp, value[5] = r->rbp, value[6] = r->rsi, value[7] = r->rdi;
    value[8] = r->r8, value[9] = r->r9, value[10] = r->r10, value[11] = r->r11;
    value[12] = r->r12, value[13] = r->r13, value[14] = r->r14, value[15] = r->r15;
    __builtin_memset(m->unknown, 0, X86_GENERAL_COUNT);
    m->flags = x86_flags(r->eflags);
    m->flags_unknown = 0;
}

/* Loading a selector moves the base too, if the program has made segments of its own. */
INLINE uint64_t arch_saved_thread_base(const struct task_struct *task)
{
    const struct task_struct___x86 *own = (const void *)task;
    uint64_t segments[X86_TLS_SEGMENTS];
    bpf_core_read(segments, sizeof segments, &own->thread.tls_array);
    const struct mm_struct___x86 *mm = TASK_FIELD(own, mm);
    if (segments[0] | segments[1] | segments[2] ||
        (bpf_core_field_exists(mm->context.ldt) && TASK_FIELD(mm, context.ldt)))
        return 0;
    return TASK_FIELD(own, thread.fsbase);
}

#include "arch/x86/page_tables.h"
#ifdef WITH_KERNEL
#include "arch/x86/kernel_tick.h"
#endif
