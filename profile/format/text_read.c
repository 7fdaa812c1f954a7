#include "profile/format/text.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/number.h"
#include "base/scan.h"
#include "profile/contexts.h"
#include "profile/refusals.h"
#include "profile/tree.h"

struct listed_target {
    uint32_t name, order;
    uint64_t count;
};

struct reader {
    struct profile *profile;
    uint64_t weight;
    bool has_contexts;
    bool is_in_order;            /* each of the profile's lines so far came after the one before */
    VECTOR(uint32_t) open_nodes; /* the function, then the inlinees that the next line may be in */
    VECTOR(struct listed_target) targets;
};

static struct error *expected(const char *form, const char *line)
{
    return error_cure(error_new("expected %s, found '%.80s'", form, line),
                      "Correct the line, or make the profile again.");
}

/* Takes ":NUMBER" off the end of the first `*length` characters. */
static bool take_last_number(const char *text, size_t *length, uint64_t *number)
{
    const char *colon = memrchr(text, ':', *length), *next = colon ? colon + 1 : NULL;
    if (!colon || !scan_decimal(&next, number) || next != text + *length)
        return false;
    *length = (size_t)(colon - text);
    return true;
}

static bool parse_header(const char *line, size_t *name_length, uint64_t *total, uint64_t *head)
{
    *name_length = strlen(line);
    return !isblank((unsigned char)*line) && take_last_number(line, name_length, head) &&
           take_last_number(line, name_length, total) && *name_length;
}

bool text_is_header(const char *line)
{
    size_t name_length;
    uint64_t total, head;
    return parse_header(line, &name_length, &total, &head);
}

static void open_node(struct reader *reader, struct node_key key, uint64_t total, uint64_t head)
{
    vector_push(&reader->open_nodes,
                profile_add_node(reader->profile, key, saturating_multiply(total, reader->weight),
                                 saturating_multiply(head, reader->weight)));
}

static struct error *read_header(struct reader *reader, const char *line)
{
    size_t length;
    uint64_t total, head;
    if (!parse_header(line, &length, &total, &head))
        return expected("NAME:TOTAL:HEAD", line);
    reader->has_contexts |= *line == '[';
    reader->open_nodes.count = 0;
    uint32_t name = string_pool_add(&reader->profile->names, line, length);
    open_node(reader, (struct node_key){PROFILE_NO_PARENT, name}, total, head);
    return NULL;
}

/* A name may hold spaces and colons. It ends at the first colon that a whole number follows. */
static bool scan_target(struct reader *reader, const char **text)
{
    for (const char *colon = *text; (colon = strchr(colon + 1, ':'));) {
        const char *next = colon + 1;
        uint64_t count;
        if (!scan_decimal(&next, &count) || (*next && *next != ' '))
            continue;
        uint32_t name = string_pool_add(&reader->profile->names, *text, (size_t)(colon - *text));
        vector_push(&reader->targets, {name, (uint32_t)reader->targets.count, count});
        *text = next;
        return true;
    }
    return false;
}

static int compare_targets(const void *left, const void *right)
{
    const struct listed_target *a = left, *b = right;
    return a->name != b->name ? ORDER(a->name, b->name) : ORDER(b->order, a->order);
}

/* Writers sort the lines. As long as they are sorted each is new, and needs no look-up. */
static uint32_t add_line(struct reader *reader, struct line_key key, uint64_t count)
{
    struct table *lines = &reader->profile->lines;
    if (reader->is_in_order && lines->count) {
        struct line_key last = profile_line_at(reader->profile, lines->count - 1)->key;
        reader->is_in_order =
            (ORDER(key.node, last.node) ?: compare_locations(key.location, last.location)) > 0;
    }
    if (!reader->is_in_order)
        return profile_add_line(reader->profile, key.node, key.location, count);
    *(struct profile_line *)table_extend(lines, 1) = (struct profile_line){key, count};
    return (uint32_t)lines->count - 1;
}

static bool read_counts(struct reader *reader, uint32_t node, struct location location,
                        const char *text)
{
    uint64_t count;
    if (!scan_decimal(&text, &count) || (*text && *text != ' '))
        return false;
    reader->targets.count = 0;
    for (scan_spaces(&text); *text; scan_spaces(&text))
        if (!scan_target(reader, &text))
            return false;
    uint32_t line = add_line(reader, (struct line_key){node, location},
                             saturating_multiply(count, reader->weight));
    /* As in LLVM, a target that one line lists twice keeps its last count. */
    vector_sort(&reader->targets, compare_targets);
    vector_for_each (target, &reader->targets)
        if (target == reader->targets.items || target[-1].name != target->name)
            profile_add_target(reader->profile, line, target->name,
                               saturating_multiply(target->count, reader->weight));
    return true;
}

static bool is_last_number(const char *text, uint64_t *number)
{
    scan_spaces(&text);
    return scan_decimal(&text, number) && !*text;
}

static struct error *read_checksum(struct profile *profile, uint32_t position, const char *text)
{
    struct profile_node *node = profile_node_at(profile, position);
    uint64_t checksum;
    if (!is_last_number(text, &checksum))
        return expected("a number after !CFGChecksum:", text);
    if (node->checksum && node->checksum != checksum)
        return error_cure(error_new("%s is given two different checksums",
                                    string_pool_text(&profile->names, node->key.name)),
                          "Merge profiles with 'sprofd convert', not by joining their text.");
    node->checksum = checksum;
    profile->has_probes = true;
    return NULL;
}

static struct error *read_metadata(struct reader *reader, uint32_t node, const char *text)
{
    if (scan_literal(&text, "!CFGChecksum:"))
        return read_checksum(reader->profile, node, text);
    reader->profile->lacks_hints = true;
    uint64_t attributes;
    if (scan_literal(&text, "!Attributes:"))
        return is_last_number(text, &attributes) ? NULL
                                                 : expected("a number after !Attributes:", text);
    return strcmp(text, "!Flat") != 0 ? error_new("unknown metadata '%.80s'", text) : NULL;
}

static struct error *skip_vtables(struct reader *reader, const char *text, const char *line)
{
    reader->profile->lacks_hints = true;
    for (scan_spaces(&text); *text; scan_spaces(&text)) {
        size_t word = strcspn(text, " "), length = word;
        uint64_t count;
        if (!take_last_number(text, &length, &count) || !length)
            return expected("OFFSET: vtables NAME:COUNT ...", line);
        text += word;
    }
    return NULL;
}

static struct error *read_body_line(struct reader *reader, const char *line, size_t depth)
{
    const char *text = line + depth;
    if (!reader->open_nodes.count)
        return expected("NAME:TOTAL:HEAD", line);
    reader->open_nodes.count = MIN(reader->open_nodes.count, depth);
    uint32_t node = reader->open_nodes.items[reader->open_nodes.count - 1];
    if (*text == '!')
        return read_metadata(reader, node, text);
    struct location location;
    if (!location_scan(&text, &location) || !scan_literal(&text, ": "))
        return expected("OFFSET[.DISCRIMINATOR] with an offset up to 65535, a colon and a space",
                        line);
    if (isdigit((unsigned char)*text))
        return read_counts(reader, node, location, text)
                   ? NULL
                   : expected("OFFSET: COUNT [TARGET:COUNT ...]", line);
    if (scan_literal(&text, "vtables "))
        return skip_vtables(reader, text, line);

    size_t length = strlen(text);
    uint64_t total;
    if (*text == ' ' || !take_last_number(text, &length, &total) || !length)
        return expected("OFFSET: COUNT or OFFSET: INLINEE:TOTAL", line);
    uint32_t name = string_pool_add(&reader->profile->names, text, length);
    open_node(reader, (struct node_key){node, name, location}, total, 0);
    return NULL;
}

static struct error *read_line(struct reader *reader, const char *line)
{
    size_t depth = 0;
    while (line[depth] == ' ')
        depth++;
    if (!line[depth] || line[depth] == '#')
        return NULL;
    if (line[depth] == '\t')
        return error_cure(error_new("the line is indented with a tab"),
                          "Indent with one space for each level of inlining.");
    TRY(depth ? read_body_line(reader, line, depth) : read_header(reader, line));
    return reader->open_nodes.count > PROFILE_MAX_DEPTH + 1 || profile_is_too_large(reader->profile)
               ? refuse_size()
               : NULL;
}

struct error *text_read(struct input *input, uint64_t weight, struct profile *profile)
{
    struct reader reader = {profile, weight, .is_in_order = !profile->lines.count};
    struct error *error = NULL;
    for (const char *line; !error && (line = input_line(input));)
        error = read_line(&reader, line);
    vector_free(&reader.open_nodes);
    vector_free(&reader.targets);
    TRY(error_prefix(error, "%s:%" PRIu64, input->name, input->line));
    TRY(input_failure(input));
    return reader.has_contexts ? error_prefix(profile_nest_contexts(profile), "%s", input->name)
                               : NULL;
}
