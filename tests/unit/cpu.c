/* A signal handler replaces the registers that it will return to, and sets the trap flag. The trap
 * that follows the instruction brings the new registers, and its handler puts the old ones back. */
#include "tests/unit/cpu.h"

#include <cpuid.h>
#include <signal.h>
#include <string.h>

enum {
    TRAP_FLAG = 0x100,
    XSAVE_FEATURES = 472,
    XSAVE_SIZE = 480,
    XSAVE_IN_USE = 512,
    XSAVE_XMM = 160
};
enum { PART_XMM = 1, PART_YMM, PART_MASKS = 5, PART_ZMM, PART_HIGH_ZMM };

static const int general_slots[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                      REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                      REG_R12, REG_R13, REG_R14, REG_R15};

/* The parts of the saved state: each has the same lanes of a row of registers. */
static struct {
    unsigned part, first_vector, first_lane, lanes, offset;
} parts[] = {{PART_XMM, 0, 0, 2, XSAVE_XMM},
             {PART_YMM, 0, 2, 2},
             {PART_ZMM, 0, 4, 4},
             {PART_HIGH_ZMM, 16, 0, 8},
             {PART_MASKS}};

static struct cpu_registers *stepped;
static bool step_repeats;
static volatile bool step_faulted;
static gregset_t own_general;
static char own_extended[1 << 15];

unsigned cpu_lane_count(unsigned vector)
{
    if (__builtin_cpu_supports("avx512bw"))
        return 8;
    return vector >= 16 ? 0 : __builtin_cpu_supports("avx") ? 4 : 2;
}

static void transfer(void *ours, void *saved, size_t size, bool to_saved, bool is_in_use)
{
    if (to_saved)
        memcpy(saved, ours, size);
    else if (is_in_use)
        memcpy(ours, saved, size);
    else
        memset(ours, 0, size);
}

static void transfer_all(ucontext_t *context, bool to_saved)
{
    greg_t *general = context->uc_mcontext.gregs;
    for (size_t i = 0; i < 16; i++)
        transfer(&stepped->general[i], &general[general_slots[i]], 8, to_saved, true);
    transfer(&stepped->ip, &general[REG_RIP], 8, to_saved, true);
    transfer(&stepped->flags, &general[REG_EFL], 8, to_saved, true);
    char *saved = (char *)context->uc_mcontext.fpregs;
    uint64_t *in_use = (uint64_t *)(saved + XSAVE_IN_USE);
    for (size_t p = 0; p < sizeof parts / sizeof *parts; p++) {
        uint64_t bit = 1U << parts[p].part;
        if (!(*(uint64_t *)(saved + XSAVE_FEATURES) & bit))
            continue;
        char *at = saved + parts[p].offset;
        size_t size = 8 * (size_t)parts[p].lanes;
        if (parts[p].part == PART_MASKS)
            transfer(stepped->masks, at, sizeof stepped->masks, to_saved, *in_use & bit);
        for (size_t i = 0; i < 16 && size; i++)
            transfer(&stepped->vectors[parts[p].first_vector + i][parts[p].first_lane],
                     at + i * size, size, to_saved, *in_use & bit);
        *in_use |= bit;
    }
}

static void on_signal(int signal, siginfo_t *info, void *saved)
{
    (void)info;
    ucontext_t *context = saved;
    mcontext_t *registers = &context->uc_mcontext;
    bool starts = signal == SIGUSR1;
    if (signal == SIGTRAP && step_repeats && (uint64_t)registers->gregs[REG_RIP] == stepped->ip)
        return;
    if (signal == SIGTRAP)
        transfer_all(context, false);
    step_faulted = signal != SIGTRAP;
    transfer(own_general, registers->gregs, sizeof own_general, !starts, true);
    transfer(own_extended, registers->fpregs, *(uint32_t *)((char *)registers->fpregs + XSAVE_SIZE),
             !starts, true);
    if (starts) {
        transfer_all(context, true);
        registers->fpregs->mxcsr = stepped->mxcsr;
        registers->gregs[REG_EFL] |= TRAP_FLAG;
    }
}

void cpu_prepare(void)
{
    static char stack[1 << 18];
    static const int signals[] = {SIGUSR1, SIGTRAP, SIGSEGV, SIGILL, SIGFPE, SIGBUS};
    unsigned unused;
    for (size_t p = 1; p < sizeof parts / sizeof *parts; p++)
        __cpuid_count(0xd, parts[p].part, unused, parts[p].offset, unused, unused);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &action, NULL);
}

bool cpu_step(struct cpu_registers *registers, bool repeats)
{
    stepped = registers;
    step_repeats = repeats;
    raise(SIGUSR1);
    return !step_faulted;
}
