#include "arch/x86/arch.h"

#include <elf.h>

#include "arch/x86/branch_event.h"
#include "arch/x86/extensions.h"
#include "arch/x86/flow.h"
#include "arch/x86/frame.h"
#include "arch/x86/retpoline.h"
#include "arch/x86/thread_base.h"
#include "arch/x86/translate.h"

const struct arch x86_arch = {
    .elf_machine = EM_X86_64,
    .flow = x86_flow,
    .table_layouts = x86_table_layouts,
    .extensions = x86_extensions,
    .translate = x86_translate,
    .return_address_offset = x86_frame_bytes,
    .may_move_thread_base = x86_may_move_thread_base,
    .is_branch_thunk = x86_is_retpoline,
    .thunk_prefixes = {"__llvm_retpoline_", "__x86_indirect_"},
    .return_thunk_prefix = "__x86_return_thunk",
    .vdso_prefix = "__vdso_",
    .taken_branch_event = x86_native_taken_branch_event,
};
