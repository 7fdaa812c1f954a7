/* The index from places in files to micro-ops: an open hash table that user space fills and ticks
 * read. It has one slot for each 16-byte granule of each translated run. */
#pragma once

#include <stdint.h>

enum {
    GRANULE_BYTES = 16,
    GRANULE_REACH = 32, /* bytes that the instructions which start in a granule can cover */
    INDEX_PROBES = 64,
};

/* A place in code: the file's number above, the file offset below. Files are numbered from 1. */
typedef uint64_t location;

#define NO_LOCATION ((location)0)

struct index_slot {
    location granule; /* NO_LOCATION if free; written last */
    uint32_t first_op;
    uint32_t check; /* of the file's bytes within the granule's reach */
};

static inline location location_of(uint32_t file, uint32_t file_offset)
{
    return (uint64_t)file << 32 | file_offset;
}

static inline uint32_t location_file(location place)
{
    return (uint32_t)(place >> 32);
}

static inline uint32_t location_offset(location place)
{
    return (uint32_t)place;
}

static inline location granule_of(location place)
{
    return place & ~(location)(GRANULE_BYTES - 1);
}

static inline uint32_t scramble(uint64_t value)
{
    return (uint32_t)((value ^ value >> 23) * 0x9e3779b97f4a7c15 >> 32);
}

/* The slot for each probe, before masking. Four granules in a row share a cache line. */
static inline uint32_t index_probe(location granule, uint32_t probe)
{
    return (scramble(granule >> 6) + probe) << 2 | (uint32_t)(granule >> 4 & 3);
}

/* Folds the next eight bytes of code into a check, which starts at 0 and ends with scramble. */
static inline uint64_t check_step(uint64_t check, uint64_t bytes)
{
    check = (check ^ bytes) * 0xff51afd7ed558ccd;
    return check ^ check >> 29;
}
