/* How the kernel is built, and where that or a distribution leaves vmlinux and the modules.
 * `ran_at` is a path such as "[kernel]/ext4.ko". */
#pragma once

#include "symbolmap/debug_file.h"

#define KERNEL_LTO_OPTION "CONFIG_LTO_CLANG_FULL"

/* `profile` is a word for the shell. The caller frees the result. */
char *kernel_build_command(const char *profile);

/* In the tree that this vmlinux was built in, or that it came with. */
void add_module_places(const char *vmlinux, const char *ran_at, path_list *places);

/* For the release that is running. */
path_list usual_kernel_places(const struct build_id *id, const char *ran_at);
