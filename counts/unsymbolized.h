/* llvm-profgen's unsymbolized text: ranges and branches, with addresses relative to the page on
 * which the binary's first segment of code starts. */
#pragma once

#include "base/input.h"
#include "counts/flatten.h"
#include "elf/file.h"

/* Adds the file's ranges and branches to `counts`, even some of them on failure. */
MUST_CHECK struct error *unsymbolized_read(struct input *input, const struct elf_file *binary,
                                           struct counts *counts);

/* Leaves out branches that leave the binary, as llvm-profgen does. */
void unsymbolized_write(const struct flat_counts *flat, const struct elf_file *binary,
                        FILE *stream);
