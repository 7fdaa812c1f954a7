/* A kernel that guards against speculation sends its indirect branches and its returns through
 * thunks, which it chooses as it boots. A compiler needs to know where they lead. */
#pragma once

#include "collect/code_files.h"

/* Copies a trace of the kernel, with one branch in place of each way through a thunk. */
void pass_over_thunks(const struct code_files *files, struct kernel_thunks thunks,
                      const struct trace *trace, struct trace *direct);
