/* Where functions begin, from the unwinder's index, which even stripped files have. */
#pragma once

#include "elf/file.h"

struct elf_range {
    uint64_t start, end; /* ELF addresses */
};

/* From the start of the function at the address to that of the next, within its segment. False if
 * the file has no usable index, or the address lies before its first function. */
bool elf_function_around(const struct elf_file *file, uint64_t elf_address,
                         struct elf_range *range);
