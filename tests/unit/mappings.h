/* A process's mappings, as /proc shows them. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/vector.h"

struct mapping {
    uint64_t start, end, file_offset, inode;
    char permissions[5];
    char path[256];
};

typedef VECTOR(struct mapping) mapping_list;

mapping_list read_mappings(pid_t pid);

/* NULL if there is none. */
const struct mapping *mapping_at(const mapping_list *mappings, uint64_t runtime_address);
