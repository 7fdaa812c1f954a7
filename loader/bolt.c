#include "loader/bolt.h"

#include <inttypes.h>

#include "base/number.h"

/* BOLT reads counts with a sign, and takes address 0 for one outside the binary, as we do. */
static void put_pairs(const struct pair_list *pairs, char kind, const char *ending, FILE *stream)
{
    vector_for_each (entry, pairs)
        fprintf(stream, "%c %" PRIx64 " %" PRIx64 " %" PRIu64 "%s\n", kind, entry->pair.from,
                entry->pair.to, MIN(entry->count, (uint64_t)INT64_MAX), ending);
}

void bolt_write(const struct flat_counts *flat, FILE *stream)
{
    put_pairs(&flat->branches, 'B', " 0", stream); /* mispredictions are not recorded */
    put_pairs(&flat->ranges, 'F', "", stream);
}
