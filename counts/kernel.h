/* The counts of vmlinux or of a module, and its file. The kernel rewrites single instructions as it
 * boots and as it runs: a call becomes a no-op, a no-op a jump, a call through a thunk a shorter
 * one. So what ran does not quite follow the file's code. */
#pragma once

#include "counts/code.h"

/* Moves unplaced addresses to where the file has its code; see elf/kernel.h. */
void place_kernel_counts(const struct elf_file *binary, struct counts *counts);

/* Moves each address within an instruction of the file to its edge. Splits a range where it passes
 * over one of the file's calls or jumps, and counts such a jump as one to the next instruction. */
MUST_CHECK struct error *fit_kernel_counts(const struct code *code, struct counts *counts);
