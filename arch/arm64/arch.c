#include "arch/arm64/arch.h"

#include <elf.h>

#include "arch/arm64/flow.h"
#include "arch/arm64/translate.h"

static struct cpu_constants read_cpu_constants(void)
{
    struct cpu_constants constants = {0};
#ifdef __aarch64__
    /* Stripping a pointer of all ones shows where signatures go. Older CPUs pass over that hint. */
    const uint64_t kernel_half = UINT64_C(1) << 55;
    register uint64_t pointer __asm__("x30") = ~kernel_half;
    __asm__("hint #7" : "+r"(pointer));
    constants.signature_bits = pointer == ~kernel_half ? 0 : ~pointer;
    __asm__("mrs %0, dczid_el0" : "=r"(constants.zero_block));
#endif
    return constants;
}

const struct arch arm64_arch = {
    .elf_machine = EM_AARCH64,
    .flow = arm64_flow,
    .table_of_jump = arm64_table_of_jump,
    .stub_exit = arm64_stub_exit,
    .translate = arm64_translate,
    .return_address_offset = arm64_return_address_offset,
    .may_move_thread_base = arm64_may_move_thread_base,
    .programs_set_thread_base = true,
    .reorders_memory = true,
    .vdso_prefix = "__kernel_",
    .kernel_head_bytes = 0x10000,
    .read_cpu_constants = read_cpu_constants,
};
