#include "report/name_matching.h"

#include <inttypes.h>

#include "base/vector.h"
#include "profile/format/gcc.h"
#include "symbolmap/names.h"

static uint32_t find_exactly(const struct profile *profile, const char *name, size_t length)
{
    char hash[sizeof "18446744073709551615"];
    if (profile->has_hashed_names) {
        auto_free char *start = string_format("%.*s", (int)length, name);
        length = (size_t)snprintf(hash, sizeof hash, "%" PRIu64, name_guid(start));
        name = hash;
    }
    uint32_t number = NO_NAME;
    string_pool_find(&profile->names, name, length, &number);
    return number;
}

/* `length` is set to that of the part which the profile has. */
static uint32_t find_longest(const struct profile *profile, const char *name, size_t *length)
{
    *length = strlen(name);
    uint32_t number = find_exactly(profile, name, *length);
    if (number == NO_NAME && !name_is_mangled(name) && !profile->has_hashed_names) {
        auto_free char *label = string_format("%c%s", GCC_LABEL_MARK, name);
        number = find_exactly(profile, label, *length + 1);
    }
    if (number != NO_NAME || !strchr(name, '.'))
        return number;
    number = find_exactly(profile, name, *length = name_source_length(name));
    return number != NO_NAME ? number
                             : find_exactly(profile, name, *length = name_stripped_length(name));
}

uint32_t find_profile_name(const struct profile *profile, const char *name)
{
    size_t length;
    return find_longest(profile, name, &length);
}

uint32_t find_profile_source_name(const struct profile *profile, const char *name)
{
    size_t length;
    uint32_t number = find_longest(profile, name, &length);
    return length >= name_source_length(name) ? number : NO_NAME;
}

uint32_t *tree_name_numbers(const struct tree *tree)
{
    uint32_t *numbers = memory_new(tree->names.count + 1, sizeof *numbers);
    for (size_t i = 0; i < tree->names.count; i++)
        string_pool_find(&tree->profile->names, tree->names.items[i], strlen(tree->names.items[i]),
                         &numbers[i]);
    return numbers;
}

uint64_t profile_name_guid(const struct profile *profile, uint32_t number)
{
    const char *name = string_pool_text(&profile->names, number);
    return profile->has_hashed_names ? strtoull(name, NULL, 10) : name_guid(name);
}

void restore_hashed_names(struct profile *profile, const char *const *names)
{
    if (!profile->has_hashed_names)
        return;
    struct string_pool restored = {0};
    for (uint32_t number = 0; number < profile->names.strings.count; number++) {
        const char *name = names[number];
        size_t length = 0;
        /* A name that is itself one of the hashes would take that one's number. */
        if (!name || find_longest(profile, name, &length) != number ||
            string_pool_find(&profile->names, name, length, NULL)) {
            name = string_pool_text(&profile->names, number);
            length = strlen(name);
        }
        string_pool_add(&restored, name, length);
    }
    string_pool_free(&profile->names);
    profile->names = restored;
    profile->has_hashed_names = false;
}

void restore_hashed_names_from(struct profile *profile, const struct string_pool *candidates)
{
    if (!profile->has_hashed_names)
        return;
    auto_free const char **names = memory_new(profile->names.strings.count + 1, sizeof *names);
    table_for_each (const struct pooled_string, candidate, &candidates->strings) {
        uint32_t number = find_profile_name(profile, candidate->text);
        if (number != NO_NAME)
            names[number] = candidate->text;
    }
    restore_hashed_names(profile, names);
}

/* The entries keep their positions, and their keys may change until the next look-up. */
static void forget_hashes(struct table *table)
{
    SCOPED(table_free) struct table old = *table;
    *table = (struct table){.key_size = old.key_size, .entry_size = old.entry_size};
    if (old.count)
        memcpy(table_extend(table, old.count), old.entries, old.count * old.entry_size);
}

void share_names(struct profile *first, struct profile *second)
{
    if (!second->has_hashed_names)
        restore_hashed_names_from(first, &second->names);
    else if (!first->has_hashed_names)
        restore_hashed_names_from(second, &first->names);
    SCOPED(vector_free) VECTOR(uint32_t) numbers = {0};
    vector_reserve(&numbers, first->names.strings.count);
    table_for_each (const struct pooled_string, name, &first->names.strings)
        vector_push(&numbers, profile_name(second, name->text));
    string_pool_free(&first->names);
    table_for_each (const struct pooled_string, name, &second->names.strings)
        profile_name(first, name->text);
    forget_hashes(&first->nodes);
    table_for_each (struct profile_node, node, &first->nodes)
        node->key.name = numbers.items[node->key.name];
    forget_hashes(&first->targets);
    table_for_each (struct profile_target, target, &first->targets)
        target->key.name = numbers.items[target->key.name];
}
