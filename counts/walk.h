/* Adds sorted entries to one of a part's tables. Most are there already, and a table that has been
 * added to often is sorted too, so walking along it finds them sooner than hashing would. */
#pragma once

#include "base/number.h"
#include "counts/counts.h"

struct walk {
    struct table *table;
    size_t position, end; /* of the entries that are still ahead */
    size_t strays;        /* entries that were in the table, and not on the way */
};

/* `count` entries are to come. A few are not worth a walk through many. */
static inline struct walk walk_start(struct table *table, uint64_t count)
{
    return (struct walk){table, 0, count >= table->count / 32 ? table->count : 0};
}

/* An entry is a key of so many `words`, then its count. */
static inline void walk_bump(struct walk *walk, const uint64_t *key, size_t words, uint64_t count)
{
    uint64_t *entry = (uint64_t *)walk->table->entries;
    for (; walk->position < walk->end; walk->position++) {
        uint64_t *here = entry + walk->position * (words + 1);
        size_t same = 0;
        while (same < words && here[same] == key[same])
            same++;
        if (same == words) {
            here[words] = saturating_add(here[words], count);
            walk->position++;
            return;
        }
        if (here[same] > key[same])
            break;
    }
    bool added = false;
    entry = table_insert(walk->table, key, &added);
    entry[words] = saturating_add(entry[words], count);
    walk->strays += !added;
}

/* Sorts the table, if too many entries were out of their place. */
void walk_finish(const struct walk *walk);
