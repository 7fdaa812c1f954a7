#include "promote/program.h"

#include "counts/code.h"
#include "elf/kernel.h"
#include "loader/selection.h"
#include "loader/symbolize.h"
#include "symbolmap/lto.h"
#include "symbolmap/names.h"

struct known_site {
    struct site_key {
        uint64_t function_guid;
        struct location location;
    } key;
    enum site_kind kind;
};

static enum site_kind kind_of(struct flow flow)
{
    return flow.kind == FLOW_CALL ? SITE_INDIRECT_CALL : SITE_INDIRECT_JUMP;
}

void program_add_binary(struct program *program, struct symbolizer *symbolizer)
{
    if (!program->binaries.count)
        program->sites = TABLE_OF(struct known_site, key);
    vector_push(&program->binaries, {symbolizer, unit_definitions_new()});
    bool is_kernel = is_kernel_file(symbolizer->binary);
    program->is_kernel |= is_kernel;
    /* ThinLTO imports hardly any of the kernel's functions, because of their inline assembly. */
    program->uses_lto |= symbolizer->has_lto && !(is_kernel && shows_thin_lto(symbolizer));
}

/* A place that has both kinds counts as a call. */
static void add_site(struct program *program, struct site_key key, enum site_kind kind)
{
    bool added;
    struct known_site *site = table_insert(&program->sites, &key, &added);
    if (added || kind == SITE_INDIRECT_CALL)
        site->kind = kind;
}

void program_add_site(struct program *program, uint64_t function_guid, struct location location,
                      struct flow flow)
{
    add_site(program, (struct site_key){function_guid, location}, kind_of(flow));
}

/* A profile of nothing but those calls has a line for each of their places, and no other. */
static struct error *locate_branches(struct program *program, struct symbolizer *symbolizer,
                                     const struct counts *branches, enum site_kind kind,
                                     bool by_probes)
{
    SCOPED(flat_counts_free) struct flat_counts flat = counts_flatten(branches);
    SCOPED(profile_free) struct profile places = profile_new();
    struct symbolize_notes notes;
    TRY(symbolize(symbolizer, &flat, (struct symbolize_options){.raw = true, .for_llvm = by_probes},
                  &places, &notes));
    table_for_each (const struct profile_line, line, &places.lines) {
        uint32_t name = profile_node_at(&places, line->key.node)->key.name;
        struct site_key key = {name_guid(string_pool_text(&places.names, name)),
                               line->key.location};
        add_site(program, key, kind);
    }
    return NULL;
}

struct error *program_read_sampled(struct program *program, struct symbolizer *symbolizer,
                                   const struct flat_counts *flat, bool by_probes)
{
    struct counts by_kind[SITE_KINDS] = {0};
    struct code code = {symbolizer->binary, symbolizer->image};
    vector_for_each (branch, &flat->branches) {
        if (!function_entered(symbolizer, branch->pair.to, true))
            continue;
        struct flow flow = code_flow(&code, branch->pair.from);
        if (flow_is_indirect(symbolizer, flow))
            counts_bump(&counts_part(&by_kind[kind_of(flow)], SOURCE_HARDWARE, 0)->branches,
                        branch->pair.from, branch->pair.to, 1);
    }
    program_add_binary(program, symbolizer);
    struct error *error = NULL;
    for (enum site_kind kind = 0; kind < SITE_KINDS; kind++) {
        if (!error)
            error = locate_branches(program, symbolizer, &by_kind[kind], kind, by_probes);
        counts_free(&by_kind[kind]);
    }
    return error;
}

void program_free(struct program *program)
{
    table_free(&program->sites);
    vector_for_each (binary, &program->binaries)
        unit_definitions_free(binary->definitions);
    vector_free(&program->binaries);
}

bool program_site_kind(const struct program *program, uint64_t function_guid,
                       struct location location, enum site_kind *kind)
{
    const struct known_site *site =
        table_find(&program->sites, &(struct site_key){function_guid, location});
    if (site)
        *kind = site->kind;
    return site;
}

static bool is_any_visible(const struct program_binary *binary, const struct symbol_entry *callers,
                           const struct symbol_entry *targets)
{
    vector_for_each (caller, &callers->matches)
        vector_for_each (target, &targets->matches)
            if (function_is_visible(&binary->symbolizer->functions, binary->definitions,
                                    caller->function, target->function))
                return true;
    return false;
}

static const struct program_binary *binary_of(const struct program *program, const char *function)
{
    vector_for_each (binary, &program->binaries)
        if (symbol_map_matches(&binary->symbolizer->map, function)->matches.count)
            return binary;
    return program->binaries.items;
}

bool program_can_nest(const struct program *program, const char *caller, const char *target)
{
    return symbol_map_can_nest(&binary_of(program, caller)->symbolizer->map, target);
}

enum obstacle program_obstacle(const struct program *program, const char *caller,
                               const char *target)
{
    const struct program_binary *binary = binary_of(program, caller);
    struct symbol_map *map = &binary->symbolizer->map;
    const struct symbol_entry *targets = symbol_map_find(map, target);
    if (!targets->matches.count)
        return OBSTACLE_ABSENT;
    bool is_at_home = is_any_visible(binary, symbol_map_matches(map, caller), targets);
    if (targets->ambiguity && !(targets->ambiguity == AMBIGUOUS_STATICS && is_at_home))
        return OBSTACLE_NULL_NAME;
    if (targets->matches.items->function->unit == NO_UNIT)
        return OBSTACLE_ABSENT;
    return is_at_home ? OBSTACLE_NONE : OBSTACLE_NEEDS_LTO;
}
