#include "report/build_index.h"

#include "base/number.h"
#include "profile/marks.h"
#include "report/name_matching.h"
#include "symbolmap/gcc_names.h"
#include "symbolmap/names.h"
#include "toolchain/toolchain.h"

struct known_name {
    const char *name;
    uint32_t number;
};

struct known_callee {
    uint64_t elf_address;
    struct function *function; /* NULL if none starts there */
    struct spot spot;
};

struct read_function {
    struct function *function;
};

/* What the profile wants, by name. */
struct search {
    uint64_t *checksums; /* the profile's */
    bool *is_sought;     /* it has counts, and no copy of it was seen yet */
    bool *is_holder;     /* it is wanted, or the profile has a wanted one within it */
    size_t sought;
};

/* Of one binary. */
struct reader {
    struct build_index *build_index;
    struct search *search;
    uint32_t binary;
    const struct profile *profile;
    struct symbolizer *symbolizer;
    struct build_index_options options;
    bool keeps_suffixes; /* as the compiler will, when it looks functions up */
    struct listing listing;
    struct table names, callees, done;
    VECTOR(uint32_t) frame_names;
};

static uint32_t number_of(struct reader *reader, const char *name)
{
    bool added;
    struct known_name *known = table_insert(&reader->names, (const void *)&name, &added);
    if (added)
        known->number = reader->keeps_suffixes ? find_profile_source_name(reader->profile, name)
                                               : find_profile_name(reader->profile, name);
    return known->number;
}

static struct built_function *found(struct reader *reader, uint32_t number, const char *name)
{
    struct built_function *function = &reader->build_index->functions.items[number];
    reader->search->sought -= reader->search->is_sought[number];
    reader->search->is_sought[number] = false;
    function->name = function->name ? function->name : name;
    return function;
}

static void note_checksum(struct reader *reader, uint32_t number, uint64_t checksum)
{
    struct built_function *function = &reader->build_index->functions.items[number];
    if (!function->checksum || (checksum && checksum == reader->search->checksums[number]))
        function->checksum = checksum;
}

/* A function with several names, such as a constructor, may be in the profile under any. */
static uint32_t number_of_function(struct reader *reader, struct function *function)
{
    struct symbolizer *symbolizer = reader->symbolizer;
    uint32_t number = number_of(reader, function_origin(&symbolizer->functions, function)->name);
    uint64_t start = function->ranges.items[0].low;
    size_t count = 0;
    const struct elf_symbol *symbols = elf_symbols_before(&symbolizer->symbols, start, &count);
    for (size_t i = 0; number == NO_NAME && i < count && symbols->elf_address == start; i++)
        number = number_of(reader, symbols[i].name);
    return number;
}

static const struct known_callee *callee_at(struct reader *reader, uint64_t elf_address)
{
    bool added;
    struct known_callee *known = table_insert(&reader->callees, &elf_address, &added);
    if (!added)
        return known;
    struct functions *functions = &reader->symbolizer->functions;
    struct function *function = function_at(functions, elf_address, NULL);
    known->spot = (struct spot){.kind = SPOT_OTHER_BRANCH, .callee = NO_NAME};
    if (!function || !function_starts_at(functions, function, elf_address))
        return known;
    known->function = function;
    const char *name = function_origin(functions, function)->name;
    size_t aliases = 0;
    elf_symbols_before(&reader->symbolizer->symbols, elf_address, &aliases);
    bool may_be_null = aliases > 1 || symbol_map_matches(&reader->symbolizer->map, name)->ambiguity;
    uint32_t number = number_of_function(reader, function);
    if (!name_is_branch_thunk(name) && !may_be_null && !strchr(name, '.'))
        known->spot = (struct spot){{0}, SPOT_DIRECT_CALL, number, name};
    return known;
}

static struct spot spot_of(struct reader *reader, const struct mark *mark)
{
    const struct listing *listing = &reader->listing;
    struct flow flow = listing->graph.instructions.items[mark->instruction].flow;
    struct spot spot = {.callee = NO_NAME};
    if (!mark->counts_calls || flow.kind == FLOW_PLAIN || flow.kind == FLOW_RETURN)
        return spot;
    if (!flow.target) {
        spot.kind = flow.kind == FLOW_CALL ? SPOT_INDIRECT_CALL : SPOT_OTHER_BRANCH;
        return spot;
    }
    bool stays = flow.kind != FLOW_CALL && range_map_find(&listing->layout.parts, flow.target);
    return stays ? spot : callee_at(reader, flow.target)->spot;
}

static int compare_spots(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;
    if (a->location.offset != b->location.offset)
        return ORDER(a->location.offset, b->location.offset);
    if (a->location.discriminator != b->location.discriminator)
        return ORDER(a->location.discriminator, b->location.discriminator);
    if (a->is_sure != b->is_sure)
        return ORDER(a->is_sure, b->is_sure);
    return a->kind != b->kind ? ORDER(a->kind, b->kind) : ORDER(a->callee, b->callee);
}

static void sort_spots(struct built_function *function)
{
    vector_sort_and_join(&function->spots, compare_spots, keep_first);
}

/* Most spots repeat one of the last few. */
static void add_spot(struct reader *reader, uint32_t frame, struct location location,
                     struct spot spot)
{
    enum { RECENT = 8 };
    uint32_t number = reader->frame_names.items[frame];
    if (number == NO_NAME)
        return;
    struct built_function *function = &reader->build_index->functions.items[number];
    spot.location = location;
    for (size_t i = function->spots.count; i && i + RECENT > function->spots.count; i--)
        if (!compare_spots(&function->spots.items[i - 1], &spot))
            return;
    vector_push(&function->spots, spot);
}

static void add_declarations(struct reader *reader)
{
    vector_for_each (frame, &reader->listing.layout.frames) {
        uint32_t number = frame == reader->listing.layout.frames.items
                              ? number_of_function(reader, reader->listing.function)
                              : number_of(reader, frame->name);
        struct built_function *function =
            number == NO_NAME ? NULL : found(reader, number, frame->name);
        if (function && !function->declared_line) {
            function->declared_line = frame->declared_line;
            function->binary = reader->binary;
            function->file = frame->file;
        }
    }
}

static void add_frames(struct reader *reader)
{
    const struct listing *listing = &reader->listing;
    reader->frame_names.count = 0;
    vector_for_each (frame, &listing->frames) {
        bool is_whole = !listing->probe_index && frame->parent == PROFILE_NO_PARENT;
        uint32_t number = is_whole ? number_of_function(reader, listing->function)
                                   : number_of(reader, frame->name);
        vector_push(&reader->frame_names, number);
        if (frame->parent != PROFILE_NO_PARENT)
            add_spot(reader, frame->parent, frame->site,
                     (struct spot){{0}, SPOT_INLINED_CALL, number, frame->name});
        if (number == NO_NAME)
            continue;
        struct built_function *function = found(reader, number, frame->name);
        function->stands_alone |= frame->parent == PROFILE_NO_PARENT;
        function->is_flow_sensitive |= reader->symbolizer->symbols.has_flow_sensitive_mark;
        function->is_dropped |= is_whole && function_is_dropped_by_gcc(
                                                &reader->symbolizer->functions, listing->function);
        function->has_discriminators |= listing->has_discriminators;
        note_checksum(reader, number, frame->checksum);
    }
}

/* By the first instruction of a block: whether it has code of several lines. The caller frees it.
 */
static bool *find_mixed_blocks(const struct listing *listing)
{
    bool *is_mixed = memory_new(listing->graph.instructions.count + 1, sizeof *is_mixed);
    const struct mark *last = NULL;
    vector_for_each (mark, &listing->marks) {
        uint32_t block = listing->blocks.items[mark->instruction];
        if (mark->location.offset == NO_OFFSET)
            continue;
        is_mixed[block] |= last && listing->blocks.items[last->instruction] == block &&
                           last->frame == mark->frame &&
                           last->location.offset != mark->location.offset;
        last = mark;
    }
    return is_mixed;
}

/* A tail call can be conditional, and can have the line of the code before it. */
static void add_marks(struct reader *reader)
{
    const struct listing *listing = &reader->listing;
    auto_free bool *is_mixed = find_mixed_blocks(listing);
    vector_for_each (mark, &listing->marks) {
        struct spot spot = spot_of(reader, mark);
        spot.is_sure =
            !mark->is_scattered &&
            listing->graph.instructions.items[mark->instruction].flow.kind == FLOW_CALL &&
            is_mixed[listing->blocks.items[mark->instruction]];
        add_spot(reader, mark->frame, mark->location, spot);
    }
}

static bool holds_sought_function(struct reader *reader)
{
    vector_for_each (frame, &reader->listing.layout.frames) {
        uint32_t number = number_of(reader, frame->name);
        if (number != NO_NAME && reader->search->is_sought[number])
            return true;
    }
    return false;
}

static void read_function(struct reader *reader, struct function *function, bool only_if_sought)
{
    bool is_new;
    table_insert(&reader->done, (const void *)&function, &is_new);
    if (!is_new || function->unit == NO_UNIT)
        return;
    listing_begin(&reader->listing, function);
    if (only_if_sought && !holds_sought_function(reader))
        return;
    if (!listing_complete(&reader->listing))
        return;
    add_declarations(reader);
    add_frames(reader);
    add_marks(reader);
    if (reader->options.observe)
        reader->options.observe(reader->options.context, &reader->listing,
                                reader->frame_names.items);
}

typedef VECTOR(struct function *) function_list;

static int compare_units(const void *left, const void *right)
{
    const struct function *const *a = left, *const *b = right;
    return (*a)->unit != (*b)->unit ? ORDER((*a)->unit, (*b)->unit)
                                    : ORDER((*a)->entry, (*b)->entry);
}

/* The functions that hold what is wanted, or else all. */
static function_list list_functions(struct reader *reader, bool all)
{
    function_list list = {0};
    vector_for_each (symbol, &reader->symbolizer->symbols.functions) {
        uint32_t number = all ? NO_NAME : number_of(reader, symbol->name);
        if (number != NO_NAME && reader->search->is_holder[number])
            found(reader, number, symbol->name);
        else if (!all)
            continue;
        struct function *function =
            function_at(&reader->symbolizer->functions, symbol->elf_address, NULL);
        if (function)
            vector_push(&list, function);
    }
    vector_sort(&list, compare_units);
    return list;
}

static struct search search_of(const struct profile *profile, const bool *is_wanted)
{
    size_t names = profile->names.strings.count + 1;
    struct search search = {memory_new(names, sizeof(uint64_t)), memory_new(names, sizeof(bool)),
                            memory_new(names, sizeof(bool))};
    memset(search.is_holder, !is_wanted, profile->names.strings.count);
    table_for_each (const struct profile_node, node, &profile->nodes) {
        uint32_t number = node->key.name;
        if (is_wanted && !is_wanted[number])
            continue;
        search.checksums[number] = MAX(search.checksums[number], node->checksum);
        search.sought += node->total && !search.is_sought[number];
        search.is_sought[number] |= node->total > 0;
        for (const struct profile_node *holder = node; is_wanted;
             holder = profile_node_at(profile, holder->key.parent)) {
            search.is_holder[holder->key.name] = true;
            if (holder->key.parent == PROFILE_NO_PARENT)
                break;
        }
    }
    return search;
}

static void search_free(struct search *search)
{
    free(search->checksums);
    free(search->is_sought);
    free(search->is_holder);
}

/* The compiler describes even those functions that it has optimized away. */
static void read_descriptors(struct reader *reader)
{
    for (uint32_t number = 0; number < reader->build_index->functions.count; number++) {
        const char *name = NULL;
        uint64_t guid = profile_name_guid(reader->profile, number);
        uint64_t checksum;
        if (!probe_index_describe(reader->listing.probe_index, guid, &name, &checksum))
            continue;
        found(reader, number, name);
        note_checksum(reader, number, checksum);
    }
}

static void read_named_functions(struct reader *reader)
{
    SCOPED(vector_free) function_list named = list_functions(reader, false);
    vector_for_each (function, &named)
        read_function(reader, *function, false);
    if (reader->listing.probe_index)
        read_descriptors(reader);
}

/* A function can have been inlined into one that was never sampled. */
static void read_sought_functions(struct reader *reader)
{
    if (!reader->search->sought || reader->listing.probe_index)
        return;
    SCOPED(vector_free) function_list all = list_functions(reader, true);
    for (size_t i = 0; i < all.count && reader->search->sought; i++)
        read_function(reader, all.items[i], true);
}

/* The caller frees it. */
static char *stem_of_kind(const char *name, bool is_mangled)
{
    auto_free char *stem = name_stem(name);
    return string_format("%d%s", is_mangled, stem);
}

/* gcc's local C++ functions have a mangled name in one build, and a plain one in a build that has
 * inlined them everywhere. */
static void find_respelled_functions(struct reader *reader)
{
    if (!reader->search->sought ||
        toolchain_of_binary(reader->symbolizer).compiler != &gcc_compiler)
        return;
    SCOPED(string_pool_free) struct string_pool strangers = {0};
    table_for_each (const struct known_name, known, &reader->names) {
        auto_free char *stem = known->number == NO_NAME
                                   ? stem_of_kind(known->name, name_is_mangled(known->name))
                                   : NULL;
        if (stem)
            string_pool_add(&strangers, stem, strlen(stem));
    }
    for (uint32_t number = 0; number < reader->build_index->functions.count; number++) {
        const char *name = string_pool_text(&reader->profile->names, number);
        auto_free char *stem =
            reader->search->is_sought[number] ? stem_of_kind(name, !name_is_mangled(name)) : NULL;
        if (stem && string_pool_find(&strangers, stem, strlen(stem), NULL))
            found(reader, number, name);
    }
}

static void reader_free(struct reader *reader)
{
    listing_free(&reader->listing);
    table_free(&reader->names);
    table_free(&reader->callees);
    table_free(&reader->done);
    vector_free(&reader->frame_names);
}

static void read_binaries(struct build_index *build_index, const struct report_input *input,
                          struct build_index_options options)
{
    SCOPED(search_free) struct search search = search_of(&input->profile, options.is_wanted);
    SCOPED(vector_free) VECTOR(struct reader) readers = {0};
    for (uint32_t i = 0; i < input->binaries.count; i++) {
        struct symbolizer *symbolizer = input->binaries.items[i].symbolizer;
        vector_push(
            &readers,
            {build_index, &search, i, &input->profile, symbolizer, options,
             .keeps_suffixes = toolchain_of_binary(symbolizer).compiler == &clang_compiler &&
                               !profile_has_mark(&input->profile, MARK_STRIPPED_NAMES),
             .listing = listing_new(symbolizer, build_index->probe_indexes.items[i],
                                    input->kind == INPUT_GCC),
             .names = TABLE_OF(struct known_name, name),
             .callees = TABLE_OF(struct known_callee, elf_address),
             .done = TABLE_OF(struct read_function, function)});
    }
    vector_for_each (reader, &readers)
        read_named_functions(reader);
    vector_for_each (reader, &readers) {
        read_sought_functions(reader);
        find_respelled_functions(reader);
        reader_free(reader);
    }
}

struct error *build_index_read(struct build_index *build_index, struct report_input *input,
                               struct build_index_options options)
{
    size_t count = input->profile.names.strings.count;
    *build_index = (struct build_index){
        .functions = {memory_new(count + 1, sizeof(struct built_function)), count, count}};
    vector_reserve(&build_index->probe_indexes, input->binaries.count);
    vector_for_each (binary, &input->binaries) {
        struct probe_index **probes = vector_push(&build_index->probe_indexes, NULL);
        if (input->profile.has_probes)
            TRY(probe_index_open(binary->symbolizer, probes));
    }
    read_binaries(build_index, input, options);

    SCOPED(vector_free) VECTOR(const char *) names = {0};
    vector_for_each (function, &build_index->functions) {
        sort_spots(function);
        vector_push(&names, function->name);
    }
    restore_hashed_names(&input->profile, names.items);
    return report_input_failure(input);
}

void build_index_free(struct build_index *build_index)
{
    vector_for_each (function, &build_index->functions)
        vector_free(&function->spots);
    vector_free(&build_index->functions);
    vector_for_each (probes, &build_index->probe_indexes)
        probe_index_free(*probes);
    vector_free(&build_index->probe_indexes);
}
