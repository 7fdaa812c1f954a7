#include "symbolmap/ranges.h"

#include "base/number.h"
#include "base/search.h"

static int compare_ranges(const void *left, const void *right)
{
    const struct owned_range *a = left, *b = right;
    return a->range.low != b->range.low ? ORDER(a->range.low, b->range.low)
                                        : ORDER(a->owner, b->owner);
}

void range_map_seal(range_map *map)
{
    vector_sort(map, compare_ranges);
    size_t kept = 0;
    vector_for_each (entry, map) {
        if (kept)
            entry->range.low = MAX(entry->range.low, map->items[kept - 1].range.high);
        if (entry->range.low < entry->range.high)
            map->items[kept++] = *entry;
    }
    map->count = kept;
}

const struct owned_range *range_map_find(const range_map *map, uint64_t elf_address)
{
    size_t before = count_up_to(map->items, map->count, range.low, elf_address);
    return before && elf_address < map->items[before - 1].range.high ? &map->items[before - 1]
                                                                     : NULL;
}
