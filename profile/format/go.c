#include "profile/format/go.h"

#include <errno.h>

#include "base/number.h"
#include "base/prefix.h"
#include "profile/format/extbinary.h"
#include "profile/format/protobuf.h"

/* The first and the last field are ours. The last tells that the file is whole. */
enum { PROFILE_AS_SAMPLED = 1000, PROFILE_END = 1001 };

/* Go wants the difference between a call's line and this one, and refuses 0. */
enum { START_LINE = 1 };

/* The profile's names follow these. A function's id is the position of its name among all. */
static const char *const first_strings[] = {"", "samples", "count"};

/* Go adds the weights up within 63 bits. */
#define MAX_WEIGHT (UINT64_C(1) << 40)

struct call_edge {
    struct edge_key {
        uint32_t caller, offset, callee;
    } key;
    uint64_t weight;
};

struct call_graph {
    const struct tree *tree;
    struct table edges;
};

bool go_recognize(struct cursor start)
{
    bool is_ours = cursor_uleb128(&start) == protobuf_key(PROFILE_AS_SAMPLED, WIRE_BYTES);
    cursor_uleb128(&start);
    return is_ours && extbinary_recognize(start);
}

struct error *go_read(struct cursor file, uint64_t weight, struct profile *profile)
{
    uint64_t key = cursor_uleb128(&file);
    struct cursor sampled = cursor_part(&file, cursor_uleb128(&file));
    while (file.left) {
        key = cursor_uleb128(&file);
        cursor_take(&file, cursor_uleb128(&file));
    }
    if (file.failed || key != protobuf_key(PROFILE_END, WIRE_BYTES))
        return error_cure(error_new("the Go profile is damaged or cut short"), "Make it again.");
    return extbinary_read(sampled, weight, profile);
}

static bool is_runtime(const struct call_graph *graph, uint32_t name)
{
    return starts_with(graph->tree->names.items[name], "runtime.");
}

static void add_edge(struct call_graph *graph, uint32_t caller, struct location location,
                     uint32_t callee, uint64_t weight)
{
    if (!weight)
        return;
    struct call_edge *edge =
        table_insert(&graph->edges, &(struct edge_key){caller, location.offset, callee}, NULL);
    edge->weight = MIN(saturating_add(edge->weight, weight), MAX_WEIGHT);
}

/* The compiler calls into the runtime for maps, allocation and more. Where such a call is the
 * hottest of its line, Go gives up on the line's other calls. */
static void add_calls(struct call_graph *graph, uint32_t caller, const struct tree_line *line)
{
    bool calls_program = false;
    vector_for_each (target, &line->targets)
        calls_program |= !is_runtime(graph, target->name);
    vector_for_each (target, &line->targets)
        if (!calls_program || !is_runtime(graph, target->name))
            add_edge(graph, caller, line->location, target->name, target->count);
}

static void add_node(struct call_graph *graph, const struct tree_node *node)
{
    vector_for_each (line, &node->lines)
        add_calls(graph, node->name, line);
    vector_for_each (inlinee, &node->inlinees) {
        add_edge(graph, node->name, inlinee->site, inlinee->name, entry_estimate(inlinee));
        add_node(graph, inlinee);
    }
}

static struct table edges_of(const struct tree *tree)
{
    struct call_graph graph = {tree, TABLE_OF(struct call_edge, key)};
    vector_for_each (function, &tree->functions)
        add_node(&graph, function);
    return graph.edges;
}

struct writer {
    struct buffer profile, message, line;
    uint64_t locations;
};

static uint64_t put_location(struct writer *writer, uint32_t name, int64_t offset)
{
    protobuf_number(&writer->line, LINE_FUNCTION, ARRAY_SIZE(first_strings) + name);
    protobuf_number(&writer->line, LINE_NUMBER, (uint64_t)(START_LINE + offset));
    protobuf_number(&writer->message, LOCATION_ID, ++writer->locations);
    protobuf_message(&writer->message, LOCATION_LINE, &writer->line);
    protobuf_message(&writer->profile, PROFILE_LOCATION, &writer->message);
    return writer->locations;
}

static void put_edge(struct writer *writer, const struct call_edge *edge)
{
    uint64_t callee = put_location(writer, edge->key.callee, 0);
    uint64_t caller = put_location(writer, edge->key.caller, (int16_t)edge->key.offset);
    protobuf_number(&writer->message, SAMPLE_LOCATION, callee);
    protobuf_number(&writer->message, SAMPLE_LOCATION, caller);
    protobuf_number(&writer->message, SAMPLE_VALUE, edge->weight);
    protobuf_message(&writer->profile, PROFILE_SAMPLE, &writer->message);
}

static void put_names(struct writer *writer, const struct tree *tree)
{
    uint64_t position = 0;
    for (; position < ARRAY_SIZE(first_strings); position++)
        protobuf_text(&writer->profile, PROFILE_STRING, first_strings[position]);
    vector_for_each (name, &tree->names) {
        protobuf_text(&writer->profile, PROFILE_STRING, *name);
        protobuf_number(&writer->message, FUNCTION_ID, position);
        protobuf_number(&writer->message, FUNCTION_NAME, position++);
        protobuf_number(&writer->message, FUNCTION_START_LINE, START_LINE);
        protobuf_message(&writer->profile, PROFILE_FUNCTION, &writer->message);
    }
}

static struct error *put_as_sampled(struct writer *writer, const struct tree *tree)
{
    auto_free char *bytes = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&bytes, &size);
    if (memory)
        extbinary_write(tree, false, memory);
    if (!memory || fclose(memory))
        return error_system(errno, "cannot write the profile");
    protobuf_bytes(&writer->profile, PROFILE_AS_SAMPLED, bytes, size);
    return NULL;
}

struct error *go_write(const struct tree *tree, FILE *stream)
{
    SCOPED(table_free) struct table edges = edges_of(tree);
    if (!edges.count) {
        struct error *error = error_new("Go optimizes only calls, and the profile has none");
        error->code = ENODATA;
        return error_cure(error, "Sample for longer, and keep the call targets.");
    }
    struct writer writer = {0};
    TRY(put_as_sampled(&writer, tree));
    protobuf_number(&writer.message, TYPE_NAME, 1);
    protobuf_number(&writer.message, TYPE_UNIT, 2);
    protobuf_message(&writer.profile, PROFILE_TYPE, &writer.message);
    put_names(&writer, tree);
    table_for_each (const struct call_edge, edge, &edges)
        put_edge(&writer, edge);
    protobuf_text(&writer.profile, PROFILE_END, "");
    fwrite(writer.profile.items, 1, writer.profile.count, stream);
    vector_free(&writer.profile);
    vector_free(&writer.message);
    vector_free(&writer.line);
    return NULL;
}
