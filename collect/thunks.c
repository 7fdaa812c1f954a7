#include "collect/thunks.h"

struct passage {
    const struct code_files *files;
    struct kernel_thunks thunks;
    const struct branch *end; /* of the trace's */
};

static bool is_in_vmlinux(const struct passage *passage, location place)
{
    const struct code_file *file = code_files_find(passage->files, location_file(place));
    return code_file_is_kernels(file) && !file->key.inode;
}

static bool is_in_thunk(const struct passage *passage, location place)
{
    return location_offset(place) >= passage->thunks.start &&
           location_offset(place) < passage->thunks.end && is_in_vmlinux(passage, place);
}

static bool enters_return_thunk(const struct passage *passage, const struct branch *branch)
{
    return passage->thunks.for_returns &&
           location_offset(branch->to) == passage->thunks.for_returns &&
           is_in_vmlinux(passage, branch->to);
}

/* The kernel also generates thunks, of one jump each. */
static bool enters_thunk(const struct passage *passage, const struct branch *branch)
{
    return is_in_thunk(passage, branch->to) ||
           (location_file(branch->to) >= FIRST_GENERATED_FILE && branch + 1 < passage->end &&
            branch[1].from == branch->to && branch[1].kind == BRANCH_JUMP);
}

/* Returns the last branch of the way, or the end if the trace stops within it. A return thunk may
 * call on to code anywhere, which drops that call's return address. */
static const struct branch *follow(const struct passage *passage, const struct branch *branch,
                                   struct branch *direct)
{
    *direct = *branch;
    if (branch->kind == BRANCH_JUMP && enters_return_thunk(passage, branch)) {
        direct->kind = BRANCH_RETURN;
        while (branch < passage->end && branch->kind != BRANCH_RETURN)
            branch++;
    } else {
        int depth = 0;
        while (branch < passage->end && enters_thunk(passage, branch))
            if (++branch < passage->end)
                depth += branch->kind == BRANCH_RETURN ? -1 : branch->kind != BRANCH_JUMP;
        if (depth < 0 && direct->kind == BRANCH_JUMP)
            direct->kind = BRANCH_RETURN;
    }
    if (branch < passage->end)
        direct->to = branch->to;
    return branch;
}

void pass_over_thunks(const struct code_files *files, struct kernel_thunks thunks,
                      const struct trace *trace, struct trace *direct)
{
    const struct passage passage = {files, thunks, trace->branches + trace->branch_count};
    memcpy(direct, trace, offsetof(struct trace, branches));
    direct->branch_count = 0;
    for (const struct branch *branch = trace->branches; branch < passage.end; branch++) {
        struct branch *next = &direct->branches[direct->branch_count];
        branch = follow(&passage, branch, next);
        if (branch == passage.end) {
            direct->stop = next->from;
            return;
        }
        direct->branch_count++;
    }
}
