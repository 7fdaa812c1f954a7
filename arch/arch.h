/* The one way to an instruction set: its control flow, its translation to micro-ops, and its
 * calling convention. Every build of sprofd has all of them, so any machine can convert any other's
 * counts. What is compiled into a tick is in arch/tick.h. */
#pragma once

#include "arch/cpu_constants.h"
#include "arch/extensions.h"
#include "arch/flow.h"
#include "machine/dead_flags.h"

/* In each function, `code` is the `size` bytes that may be read. One that is NULL stands for what
 * the instruction set does not have, or what sprofd does not know of it. */
struct arch {
    uint16_t elf_machine;

    struct flow (*flow)(const uint8_t *code, size_t size, uint64_t elf_address);

    /* For an instruction whose flow names a table: the layouts that it may have, the likeliest
     * first. Returns their number. */
    size_t (*table_layouts)(const uint8_t *code, size_t size, uint64_t elf_address,
                            struct table_layout layouts[MAX_TABLE_LAYOUTS]);

    /* Of all the instructions in the bytes, which start with one. */
    struct extensions (*extensions)(const uint8_t *code, size_t size);

    /* Where it takes several instructions to name a table: the ELF address of the one that an
     * indirect jump uses, or 0. The code is what leads up to that jump, and ends with it. */
    uint64_t (*table_of_jump)(const uint8_t *code, size_t size, uint64_t elf_address,
                              struct table_layout *layout);

    /* If the code starts with what may be a linker's stub, the offset of the jump that leaves it;
     * otherwise SIZE_MAX. */
    size_t (*stub_exit)(const uint8_t *code, size_t size);

    /* Appends at least one op for the first instruction, and returns its length; none and 0 if it
     * runs past the end. One that is not modelled makes its outputs unknown or, where even those
     * are unclear, ends the trace. */
    size_t (*translate)(const uint8_t *code, size_t size, uint32_t file_offset, uop_list *ops);

    /* How far above the stack pointer the return address lies once this code has run, which starts
     * a function. If it is still in a link register, the offset of FRAME_LINK_WORD. UINT64_MAX if
     * it is not known. */
    uint64_t (*return_address_offset)(const uint8_t *code, size_t size);

    /* Whether any of the bytes, wherever instructions start, could be one that sets the base of
     * thread-local storage without the kernel's knowledge. */
    bool (*may_move_thread_base)(const uint8_t *code, size_t size);
    bool programs_set_thread_base; /* as they start, with such an instruction */

    /* Whether this is all of a thunk that stands in for an indirect branch, as a retpoline does.
     * The code ends with the first byte of the branch that leaves it. */
    bool (*is_branch_thunk)(const uint8_t *code, size_t size);
    const char *thunk_prefixes[2];   /* of the names of such thunks */
    const char *return_thunk_prefix; /* likewise, of those that stand in for a return */

    bool reorders_memory;       /* as ARCH_REORDERS_MEMORY in arch/tick.h */
    const char *vdso_prefix;    /* before the C library's name for a function */
    uint32_t kernel_head_bytes; /* as ARCH_KERNEL_HEAD_BYTES there */

    /* These two are of the native one only. The first gives the raw event that counts taken
     * branches, for the cores that perf calls `unit`, or 0. */
    uint64_t (*taken_branch_event)(const char *unit);
    struct cpu_constants (*read_cpu_constants)(void);
};

/* NULL for an ELF machine that sprofd does not know. */
const struct arch *arch_of(uint16_t elf_machine);

/* The one that sprofd itself runs on. */
const struct arch *arch_native(void);

enum thunk_kind { NO_THUNK, INDIRECT_THUNK, RETURN_THUNK };

/* Which branch a thunk of that name stands in for, in any instruction set. */
enum thunk_kind arch_thunk_named(const char *name);

enum run_extent {
    RUN_ALL,       /* all the bytes given: they are one function */
    RUN_REACHABLE, /* up to the first jump or return that no earlier branch passes */
};

/* Appends one run: ops in the order of their instructions, and last an OP_CONTINUE. `code` is the
 * `size` bytes at `file_offset`, and ends below 2 GiB. The arch must have `translate`. */
void arch_translate_run(const struct arch *arch, const uint8_t *code, size_t size,
                        uint32_t file_offset, enum run_extent extent, uop_list *ops);
