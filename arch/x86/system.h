/* Micro-ops for the instructions that only a kernel runs, or whose result only it relies on. Any
 * other privileged instruction ends the trace. */
#pragma once

#include "arch/x86/common.h"

/* A tick in the kernel keeps what PUSHF gives in a mask register, which no op of its own uses. The
 * kernel pushes the flags to learn whether interrupts are on, so the others read as clear. */
enum { X86_SYSTEM_FLAGS = X86_MASKS, X86_INTERRUPTS_OFF = 0x2, X86_INTERRUPTS_ON = 0x202 };

/* By their opcode, and above it their ModRM byte if they have one. */
enum {
    X86_PUSHF = 0x9c,
    X86_CLI = 0xfa,
    X86_STI = 0xfb,
    X86_CLD = 0xfc,
    X86_RDTSC = 0x131,
    X86_RDTSCP = 0xf90101,
    X86_CLAC = 0xca0101,
    X86_STAC = 0xcb0101,
    X86_LFENCE = 0xe801ae,
    X86_MFENCE = 0xf001ae,
    X86_SFENCE = 0xf801ae,
};

/* Given 0, a plain scan keeps its destination. With REP it is TZCNT on newer CPUs, which differs
 * from it in that case and in the flags. */
INLINE void translate_scan(struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    uint8_t op = in->form.detail, reg = in->registers[IN_REG];
    bool repeats = in->prefixes & PREFIX_REPEAT;
    t->refused = in->slack > 32 || (op != OP_LOWEST_BIT && repeats != (op == OP_COUNT_ONES));
    uint8_t value = read_place(t, IN_RM, in->slack, FOR_SOURCE);
    add_op(t, OP_TEST_BOTH, REG_SINK, value, value, in->slack)->detail =
        repeats && op == OP_LOWEST_BIT ? FLAG_ALL : FLAG_ALL & ~FLAG_ZERO;
    add_op(t, op, repeats ? reg : FOR_RESULT, value, REG_ZERO, in->slack);
    if (!repeats)
        add_op(t, OP_SELECT, reg, reg, FOR_RESULT, 0)->detail = X86_IF_ZERO;
}

INLINE void translate_system(struct common_translation *t)
{
    const struct common_instruction *in = &t->in;
    if (!t->out.in_kernel || (in->form.kind == COMMON_SYSTEM && in->prefixes & ~PREFIX_IGNORED)) {
        t->refused = true;
        return;
    }
    if (in->form.kind == COMMON_SCAN) {
        translate_scan(t);
        return;
    }
    uint32_t name = in->opcode | (in->form.layout & HAS_MODRM ? (uint32_t)in->modrm << 16 : 0);
    if (name == X86_PUSHF) {
        add_push(t, OP_STORE, X86_SYSTEM_FLAGS);
    } else if (name == X86_CLI || name == X86_STI) {
        add_op(t, OP_LINEAR, X86_SYSTEM_FLAGS, REG_ZERO, REG_ZERO, 0)->imm =
            name == X86_STI ? X86_INTERRUPTS_ON : X86_INTERRUPTS_OFF;
    } else if (name == X86_RDTSC || name == X86_RDTSCP) {
        add_copy(t, X86_RAX, REG_UNKNOWN, 32);
        add_copy(t, X86_RDX, REG_UNKNOWN, 32);
        add_copy(t, name == X86_RDTSCP ? X86_RCX : REG_SINK, REG_UNKNOWN, 32);
    } else if (name == X86_MFENCE) {
        add_op(t, OP_FENCE, REG_SINK, REG_ZERO, REG_ZERO, 0);
    } else {
        t->refused = name != X86_CLD && name != X86_CLAC && name != X86_STAC &&
                     name != X86_LFENCE && name != X86_SFENCE;
        add_copy(t, REG_SINK, REG_ZERO, 0);
    }
}
