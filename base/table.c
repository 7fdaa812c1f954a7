#include "base/table.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"

/* Linear probing, at most half full. */
struct table_slot {
    uint32_t hash;
    uint32_t position; /* of the entry, plus one; 0 if the slot is free */
};

static uint32_t hash_key(const struct table *table, const void *key)
{
    return (uint32_t)XXH3_64bits(key, table->key_size);
}

static char *entry_at(const struct table *table, size_t position)
{
    return (char *)table->entries + (position - 1) * table->entry_size;
}

/* The key's slot, or the free one where it belongs. */
static struct table_slot *probe(const struct table *table, const void *key, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct table_slot *slot = &table->slots[i & (table->slot_count - 1)];
        if (!slot->position ||
            (slot->hash == hash && !memcmp(entry_at(table, slot->position), key, table->key_size)))
            return slot;
    }
}

static void grow(struct table *table)
{
    size_t slot_count = table->slot_count ? table->slot_count * 2 : 8;
    struct table_slot *slots = memory_new(slot_count, sizeof *slots);
    for (size_t old = 0; old < table->slot_count; old++) {
        if (!table->slots[old].position)
            continue;
        size_t i = table->slots[old].hash & (slot_count - 1);
        while (slots[i].position)
            i = (i + 1) & (slot_count - 1);
        slots[i] = table->slots[old];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
    table->entries = memory_resize(table->entries, slot_count / 2, table->entry_size);
}

void *table_find(const struct table *table, const void *key)
{
    if (!table->count)
        return NULL;
    const struct table_slot *slot = probe(table, key, hash_key(table, key));
    return slot->position ? entry_at(table, slot->position) : NULL;
}

void *table_insert(struct table *table, const void *key, bool *added)
{
    if (!table->slot_count)
        grow(table);
    uint32_t hash = hash_key(table, key);
    struct table_slot *slot = probe(table, key, hash);
    if (added)
        *added = !slot->position;
    if (slot->position)
        return entry_at(table, slot->position);
    if (table->count == table->slot_count / 2) {
        grow(table);
        slot = probe(table, key, hash);
    }
    *slot = (struct table_slot){hash, (uint32_t)++table->count};
    char *entry = entry_at(table, slot->position);
    memcpy(entry, key, table->key_size);
    memset(entry + table->key_size, 0, table->entry_size - table->key_size);
    return entry;
}

void table_remove(struct table *table, void *entry)
{
    size_t mask = table->slot_count - 1;
    struct table_slot *slot = probe(table, entry, hash_key(table, entry));
    const char *last = entry_at(table, table->count--);
    if (last != entry) {
        probe(table, last, hash_key(table, last))->position = slot->position;
        memcpy(entry, last, table->entry_size);
    }
    /* Close the gap, so that no probe stops short of its key. */
    size_t gap = (size_t)(slot - table->slots);
    for (size_t i = (gap + 1) & mask; table->slots[i].position; i = (i + 1) & mask) {
        if (((i - table->slots[i].hash) & mask) >= ((i - gap) & mask)) {
            table->slots[gap] = table->slots[i];
            gap = i;
        }
    }
    table->slots[gap].position = 0;
}

void table_free(struct table *table)
{
    free(table->entries);
    free(table->slots);
    *table = (struct table){.key_size = table->key_size, .entry_size = table->entry_size};
}
