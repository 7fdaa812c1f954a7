#include "counts/walk.h"

enum { ENTRIES_PER_STRAY = 32 };

void walk_finish(const struct walk *walk)
{
    struct table *table = walk->table;
    if (!walk->end || walk->strays <= table->count / ENTRIES_PER_STRAY)
        return;
    size_t count = table->count, size = table->entry_size;
    auto_free char *sorted = size == sizeof(struct pair_count)
                                 ? (char *)counts_sorted(table)
                                 : (char *)counts_sorted_contexts(table);
    table_free(table);
    for (const char *entry = sorted; count--; entry += size)
        memcpy(table_insert(table, entry, NULL), entry, size);
}
