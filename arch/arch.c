#include "arch/arch.h"

#include <string.h>

#include "arch/arm64/arch.h"
#include "arch/x86/arch.h"
#include "base/prefix.h"

static const struct arch *const arches[] = {&x86_arch, &arm64_arch};

const struct arch *arch_of(uint16_t elf_machine)
{
    for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
        if (arches[i]->elf_machine == elf_machine)
            return arches[i];
    return NULL;
}

const struct arch *arch_native(void)
{
#ifdef __x86_64__
    return &x86_arch;
#else
    return &arm64_arch;
#endif
}

static bool has_prefix(const char *name, const char *prefix)
{
    return prefix && starts_with(name, prefix);
}

enum thunk_kind arch_thunk_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(arches); i++) {
        const struct arch *arch = arches[i];
        if (has_prefix(name, arch->return_thunk_prefix))
            return RETURN_THUNK;
        for (size_t p = 0; p < ARRAY_SIZE(arch->thunk_prefixes); p++)
            if (has_prefix(name, arch->thunk_prefixes[p]))
                return INDIRECT_THUNK;
    }
    return NO_THUNK;
}

void arch_translate_run(const struct arch *arch, const uint8_t *code, size_t size,
                        uint32_t file_offset, enum run_extent extent, uop_list *ops)
{
    size_t first_op = ops->count, done = 0;
    int64_t furthest_target = 0;
    vector_reserve(ops, size / 2);
    while (done < size) {
        size_t length =
            arch->translate(code + done, size - done, file_offset + (uint32_t)done, ops);
        if (!length)
            break;
        done += length;
        const struct uop *last = &ops->items[ops->count - 1];
        if (last->op == OP_BRANCH_IF && last->imm > furthest_target)
            furthest_target = last->imm;
        bool is_call = ops->count - first_op > 1 && last[-1].op == OP_LINK;
        bool leaves = (last->op == OP_BRANCH || last->op == OP_BRANCH_TO) && !is_call;
        if (extent == RUN_REACHABLE && leaves && furthest_target <= last->offset)
            break;
    }
    vector_push(ops, {OP_CONTINUE, REG_SINK, REG_ZERO, REG_ZERO, file_offset + (uint32_t)done});
    drop_dead_flags(ops, first_op);
}
