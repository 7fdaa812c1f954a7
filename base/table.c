#include "base/table.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"

enum { CACHED_ENTRIES = 1 << 12 };

/* Linear probing, at most half full. */
struct table_slot {
    uint32_t hash;
    uint32_t position; /* of the entry, plus one; 0 if the slot is free */
};

/* A constant `key_size` makes these much quicker. */
#define SIZED static inline __attribute__((always_inline))

static uint64_t fold_words(const char *key, uint64_t salt)
{
    uint64_t words[2];
    memcpy(words, key, sizeof words);
    unsigned __int128 product =
        (unsigned __int128)(words[0] ^ salt) * (words[1] ^ UINT64_C(0xe7037ed1a0b428db));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Keys of counts have two or four words, and are hashed by the billion. */
SIZED uint32_t hash_sized(const void *key, size_t key_size)
{
    if (key_size != 16 && key_size != 32)
        return (uint32_t)XXH3_64bits(key, key_size);
    uint64_t hash = fold_words(key, UINT64_C(0xa0761d6478bd642f));
    if (key_size == 32)
        hash ^= fold_words((const char *)key + 16, UINT64_C(0x8ebc6af09c88c6e3));
    return (uint32_t)(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static uint32_t hash_key(const struct table *table, const void *key)
{
    return hash_sized(key, table->key_size);
}

static char *entry_at(const struct table *table, size_t position)
{
    return (char *)table->entries + (position - 1) * table->entry_size;
}

/* The key's slot, or the free one where it belongs. */
SIZED struct table_slot *probe_sized(const struct table *table, const void *key, uint32_t hash,
                                     size_t key_size)
{
    for (size_t i = hash;; i++) {
        struct table_slot *slot = &table->slots[i & (table->slot_count - 1)];
        if (!slot->position ||
            (slot->hash == hash && !memcmp(entry_at(table, slot->position), key, key_size)))
            return slot;
    }
}

static struct table_slot *probe(const struct table *table, const void *key, uint32_t hash)
{
    return probe_sized(table, key, hash, table->key_size);
}

static size_t slots_for(size_t count)
{
    size_t slot_count = 8;
    while (slot_count / 2 < count)
        slot_count *= 2;
    return slot_count;
}

void *table_extend(struct table *table, size_t count)
{
    free(TAKE(table->slots));
    if ((table->count += count) > table->slot_count / 2) {
        table->slot_count = slots_for(table->count);
        table->entries = memory_resize(table->entries, table->slot_count / 2, table->entry_size);
    }
    return entry_at(table, table->count - count + 1);
}

/* Makes up for table_extend. */
static void ensure_slots(struct table *table)
{
    if (table->slots || !table->slot_count)
        return;
    table->slots = memory_new(table->slot_count, sizeof *table->slots);
    for (uint32_t position = 1; position <= table->count; position++) {
        uint32_t hash = hash_key(table, entry_at(table, position));
        *probe(table, entry_at(table, position), hash) = (struct table_slot){hash, position};
    }
}

void table_reserve(struct table *table, size_t count)
{
    ensure_slots(table);
    if (count <= table->slot_count / 2)
        return;
    size_t slot_count = slots_for(count);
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
    if (!table->slots)
        ensure_slots((struct table *)table);
    const struct table_slot *slot = probe(table, key, hash_key(table, key));
    return slot->position ? entry_at(table, slot->position) : NULL;
}

SIZED char *fill_slot(struct table *table, struct table_slot *slot, const void *key, uint32_t hash,
                      size_t key_size)
{
    *slot = (struct table_slot){hash, (uint32_t)++table->count};
    char *entry = entry_at(table, slot->position);
    memcpy(entry, key, key_size);
    memset(entry + key_size, 0, table->entry_size - key_size);
    return entry;
}

SIZED void *insert_sized(struct table *table, const void *key, bool *added, size_t key_size)
{
    if (!table->slots)
        table_reserve(table, 1);
    uint32_t hash = hash_sized(key, key_size);
    struct table_slot *slot = probe_sized(table, key, hash, key_size);
    if (added)
        *added = !slot->position;
    if (slot->position)
        return entry_at(table, slot->position);
    if (table->count == table->slot_count / 2) {
        table_reserve(table, table->count + 1);
        slot = probe(table, key, hash);
    }
    return fill_slot(table, slot, key, hash, key_size);
}

void *table_insert(struct table *table, const void *key, bool *added)
{
    return table->key_size == 16   ? insert_sized(table, key, added, 16)
           : table->key_size == 32 ? insert_sized(table, key, added, 32)
                                   : insert_sized(table, key, added, table->key_size);
}

/* Each loop fetches what the next will need, so that the waits for memory overlap. */
SIZED void insert_many_sized(struct table *table, const char *keys, size_t stride, size_t count,
                             size_t *positions, size_t key_size)
{
    struct table local = *table; /* which no store to an entry can change */
    size_t mask = local.slot_count - 1;
    for (size_t i = 0; i < count; i++) {
        positions[i] = hash_sized(keys + i * stride, key_size);
        __builtin_prefetch(&local.slots[positions[i] & mask]);
    }
    for (size_t i = 0; local.count > CACHED_ENTRIES && i < count; i++) {
        const char *entry = entry_at(&local, local.slots[positions[i] & mask].position ?: 1);
        __builtin_prefetch(entry);
        __builtin_prefetch(entry + local.entry_size - 1);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t hash = (uint32_t)positions[i];
        struct table_slot *slot = probe_sized(&local, keys + i * stride, hash, key_size);
        if (!slot->position)
            fill_slot(&local, slot, keys + i * stride, hash, key_size);
        positions[i] = slot->position - 1;
    }
    table->count = local.count;
}

void table_insert_many(struct table *table, const void *keys, size_t stride, size_t count,
                       size_t *positions)
{
    table_reserve(table, table->count + count);
    if (table->key_size == 16)
        insert_many_sized(table, keys, stride, count, positions, 16);
    else if (table->key_size == 32)
        insert_many_sized(table, keys, stride, count, positions, 32);
    else
        insert_many_sized(table, keys, stride, count, positions, table->key_size);
}

void table_remove(struct table *table, void *entry)
{
    ensure_slots(table);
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
