/* Ranges of ELF addresses, and a map from them to whatever owns them. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct address_range {
    uint64_t low, high; /* `high` is the first address past it */
};

typedef VECTOR(struct address_range) address_ranges;

struct owned_range {
    struct address_range range;
    size_t owner;
};

/* Push ranges in any order, then seal the map before searching it. */
typedef VECTOR(struct owned_range) range_map;

/* Sorts the ranges and cuts away overlaps. Of two that start together, the lower owner wins. */
void range_map_seal(range_map *map);

const struct owned_range *range_map_find(const range_map *map, uint64_t elf_address);
