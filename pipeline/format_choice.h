/* The format that a user gets unasked: the one that the sampled binary's compiler reads. */
#pragma once

#include "pipeline/options.h"
#include "toolchain/toolchain.h"

/* The format that the compiler reads; that of clang if it is unknown. */
const struct format *format_for_toolchain(struct toolchain toolchain);

/* The release of gcc that a file of this format is for, if `toolchain` was sampled; 0 if unknown.
 */
unsigned format_gcc_major(const struct format *format, struct toolchain toolchain);

/* Whether `reader` reads a file of this format that was written for `written_for`. */
bool toolchain_reads(struct toolchain reader, const struct format *format,
                     struct toolchain written_for);

/* Text loses the mark of a flow-sensitive profile, as every one of the kernel's is. Returns the
 * format that keeps it, where the user has left the choice to sprofd. */
const struct format *keeping_flow_sensitivity(const struct pipeline_options *options,
                                              const struct format *format);

/* Sets `format` to the one that the options name, or else to the compiler's, unless they ask for
 * llvm-profgen's counts or for a terminal. Refuses Go's for a binary that cannot give it. `binary`
 * is NULL if the toolchain is that of a profile. */
MUST_CHECK struct error *choose_format(const struct pipeline_options *options,
                                       struct toolchain toolchain, const struct elf_file *binary,
                                       const struct format **format);
