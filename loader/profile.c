#include "loader/profile.h"

#include "base/number.h"
#include "base/vector.h"

struct profile profile_new(void)
{
    return (struct profile){.nodes = TABLE_OF(struct profile_node, key),
                            .lines = TABLE_OF(struct profile_line, key),
                            .targets = TABLE_OF(struct profile_target, key)};
}

void profile_free(struct profile *profile)
{
    string_pool_free(&profile->names);
    string_pool_free(&profile->symbols);
    table_free(&profile->nodes);
    table_free(&profile->lines);
    table_free(&profile->targets);
}

uint32_t profile_name(struct profile *profile, const char *name)
{
    return string_pool_add(&profile->names, name, strlen(name));
}

uint32_t profile_add_node(struct profile *profile, struct node_key key, uint64_t total,
                          uint64_t head)
{
    struct profile_node *node = table_insert(&profile->nodes, &key, NULL);
    node->total = saturating_add(node->total, total);
    node->head = saturating_add(node->head, head);
    return (uint32_t)(node - profile_node_at(profile, 0));
}

uint32_t profile_add_line(struct profile *profile, uint32_t node, struct location location,
                          uint64_t count)
{
    struct profile_line *line =
        table_insert(&profile->lines, &(struct line_key){node, location}, NULL);
    line->count = saturating_add(line->count, count);
    return (uint32_t)(line - profile_line_at(profile, 0));
}

void profile_add_target(struct profile *profile, uint32_t line, uint32_t name, uint64_t count)
{
    struct profile_target *target =
        table_insert(&profile->targets, &(struct target_key){line, name}, NULL);
    target->count = saturating_add(target->count, count);
}

void profile_raise_line(struct profile *profile, uint32_t line, uint64_t count)
{
    struct profile_line *entry = profile_line_at(profile, line);
    entry->count = MAX(entry->count, count);
}

/* Where each entry of one profile went in another. */
typedef VECTOR(uint32_t) positions;

static void copy_entries(struct profile *into, const struct profile *from, bool by_source_line)
{
    SCOPED(vector_free) positions names = {0};
    SCOPED(vector_free) positions nodes = {0};
    SCOPED(vector_free) positions lines = {0};
    vector_reserve(&names, from->names.strings.count);
    vector_reserve(&nodes, from->nodes.count);
    vector_reserve(&lines, from->lines.count);
    table_for_each (const struct pooled_string, name, &from->names.strings)
        vector_push(&names, profile_name(into, name->text));
    table_for_each (const struct profile_node, node, &from->nodes) {
        struct node_key key = node->key;
        key.parent = key.parent == PROFILE_NO_PARENT ? key.parent : nodes.items[key.parent];
        key.name = names.items[key.name];
        key.site.discriminator = by_source_line ? 0 : key.site.discriminator;
        vector_push(&nodes, profile_add_node(into, key, node->total, node->head));
    }
    table_for_each (const struct profile_line, line, &from->lines) {
        struct location location = line->key.location;
        location.discriminator = by_source_line ? 0 : location.discriminator;
        uint32_t position = profile_add_line(into, nodes.items[line->key.node], location,
                                             by_source_line ? 0 : line->count);
        profile_raise_line(into, *vector_push(&lines, position), line->count);
    }
    table_for_each (const struct profile_target, target, &from->targets)
        profile_add_target(into, lines.items[target->key.line], names.items[target->key.name],
                           target->count);
}

void profile_add(struct profile *sum, const struct profile *more)
{
    copy_entries(sum, more, false);
    table_for_each (const struct pooled_string, symbol, &more->symbols.strings)
        string_pool_add(&sum->symbols, symbol->text, strlen(symbol->text));
    sum->is_flow_sensitive |= more->is_flow_sensitive;
    sum->has_hashed_names |= more->has_hashed_names;
    sum->has_unique_suffixes |= more->has_unique_suffixes;
}

struct profile profile_without_discriminators(const struct profile *profile)
{
    struct profile copy = profile_new();
    copy_entries(&copy, profile, true);
    return copy;
}

bool profile_is_too_large(const struct profile *profile)
{
    return profile->nodes.count + profile->lines.count + profile->targets.count >
           PROFILE_MAX_ENTRIES;
}

bool profile_has_calls(const struct profile *profile)
{
    table_for_each (const struct profile_node, node, &profile->nodes)
        if (node->head)
            return true;
    return profile->targets.count;
}
