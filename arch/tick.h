/* What the kernel programs ask of the instruction set that they are built for. */
#pragma once

#include <asm/bpf_perf_event.h>
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "arch/cpu_constants.h"
#include "machine/state.h"

/* The interrupted thread's. The verifier rewrites each read, so none may be merged with another. */
typedef const volatile bpf_user_pt_regs_t tick_registers;

struct task_struct;

/* A field of the current task, or of what that points to. Linux 5.10 needs a helper for it. */
#ifdef PORTABLE
#define TASK_FIELD(pointer, field) BPF_CORE_READ(pointer, field)
#else
#define TASK_FIELD(pointer, field) ((pointer)->field)
#endif

enum tick_mode { MODE_USER, MODE_KERNEL, MODE_UNSUPPORTED };

INLINE uint64_t arch_program_counter(tick_registers *registers);
INLINE enum tick_mode arch_tick_mode(tick_registers *registers);

/* Sets all registers and flags that a tick can see. */
INLINE void arch_copy_registers(struct machine *m, tick_registers *registers,
                                const struct task_struct *task,
                                const volatile struct cpu_constants *constants);

/* The base of the thread's local storage, as the kernel last saved it, or 0 if that tells nothing.
 */
INLINE uint64_t arch_saved_thread_base(const struct task_struct *task);

/* Each also defines the functions of machine/instruction_set.h, and these constants:
 *
 * ARCH_UNREADABLE_MAPPING        the flags of its own that keep a tick from reading a mapping
 * ARCH_REORDERS_MEMORY           other CPUs may see loads and stores out of order
 * ARCH_PROGRAMS_SET_THREAD_BASE  a new program sets its base without the kernel's knowledge
 * ARCH_KERNEL_HEAD_BYTES         how far the kernel's _stext lies after the start of its code
 * ARCH_RUNS_AHEAD_IN_KERNEL      it also defines what arch/x86/kernel_tick.h does */
#ifdef __x86_64__
#include "arch/x86/tick.h"
#else
#include "arch/arm64/tick.h"
#endif
