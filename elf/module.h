/* A kernel module is an object file, which the kernel links as it loads it. sprofd does the same in
 * memory, with the same layout of its code, so that all else can take it for a shared library. */
#pragma once

#include "base/error.h"

/* If `fd` has a module open, replaces it by one for the linked file. That has the same owner and
 * mode. Any other file is left as it is. */
MUST_CHECK struct error *elf_link_if_module(int *fd, const char *path);
