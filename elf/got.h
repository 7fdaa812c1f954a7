/* The global offset table, from which a library takes the addresses even of its own functions. */
#pragma once

#include "base/table.h"
#include "elf/image.h"

struct got_slot {
    uint64_t elf_address;
    uint64_t symbol; /* its ELF address */
};

/* A table of the slots for symbols that the file itself defines. Damage leaves slots out. */
struct table elf_got_slots(const struct elf_image *image);
