#include "loader/symbolize.h"

#include "base/number.h"
#include "base/search.h"
#include "loader/probe_tally.h"
#include "symbolmap/names.h"

/* How much of a function goes into the profile. Each includes those before it. */
enum extent {
    ONLY_CALLS,
    LINES_THAT_RAN,
    ALL_LINES, /* to the compiler a line with 0 is cold, and an absent one unknown */
};

struct visit {
    struct function *function;
    enum extent extent;
};

struct job {
    struct symbolizer *symbolizer;
    const struct flat_counts *flat;
    bool raw;
    struct profile *profile;
    struct symbolize_notes *notes;
    struct code code;
    coverage steps;
    struct table visits;
    struct tally tally;
    struct probe_tally probe_tally; /* in use if the profile has probes */
    bool binary_has_probes, fills_blocks;
    instruction_list instructions;
};

static void plan_visit(struct job *job, struct function *function, enum extent extent)
{
    if (!function)
        return;
    struct visit *visit = table_insert(&job->visits, &function, NULL);
    if (visit->extent < extent)
        visit->extent = extent;
}

static struct function *function_holding(struct job *job, uint64_t elf_address)
{
    return function_at(&job->symbolizer->functions, elf_address, NULL);
}

/* The function that a branch to this address enters, or NULL. */
static struct function *function_entered(struct job *job, uint64_t elf_address)
{
    struct function *function = function_holding(job, elf_address);
    return function && (function->unit != NO_UNIT || !job->raw) &&
                   function_starts_at(&job->symbolizer->functions, function, elf_address)
               ? function
               : NULL;
}

/* A range that was never checked may run on through many functions. */
static void plan_stretch(struct job *job, uint64_t low, uint64_t high)
{
    const struct elf_segment *segment = elf_segment_at_address(job->code.binary, low);
    if (!segment || !segment->executable)
        return;
    high = MIN(high, segment->elf_address + MIN(segment->size, job->code.binary->size));
    for (struct address_range part; low < high; low = part.high) {
        part.high = low + 1;
        plan_visit(job, function_at(&job->symbolizer->functions, low, &part), LINES_THAT_RAN);
    }
}

static void plan_visits(struct job *job)
{
    vector_for_each (range, &job->flat->ranges)
        plan_visit(job, function_holding(job, range->pair.from), ALL_LINES);
    vector_for_each (step, &job->steps)
        if (step->count)
            plan_stretch(job, step->elf_address, step[1].elf_address);
    vector_for_each (branch, &job->flat->branches)
        if (function_entered(job, branch->pair.to))
            plan_visit(job, function_holding(job, branch->pair.from), ONLY_CALLS);
}

static int compare_visits(const void *left, const void *right)
{
    const struct function *a = ((const struct visit *)left)->function;
    const struct function *b = ((const struct visit *)right)->function;
    return a->unit != b->unit ? ORDER(a->unit, b->unit)
                              : ORDER(a->ranges.items[0].low, b->ranges.items[0].low);
}

typedef VECTOR(struct visit) visit_list;

static visit_list visits_by_unit(const struct job *job)
{
    visit_list list = {0};
    table_for_each (const struct visit, visit, &job->visits)
        vector_push(&list, *visit);
    vector_sort(&list, compare_visits);
    return list;
}

/* Clones and same-named statics share one profile, so the lines of all of them belong in it. */
static void plan_namesakes(struct job *job)
{
    struct functions *functions = &job->symbolizer->functions;
    SCOPED(vector_free) visit_list visits = visits_by_unit(job);
    SCOPED(string_pool_free) struct string_pool done = {0};
    vector_for_each (visit, &visits) {
        const char *name = function_origin(functions, visit->function)->name;
        size_t before = done.strings.count;
        if (visit->extent != ALL_LINES || string_pool_add(&done, name, strlen(name)) < before)
            continue;
        const struct symbol_entry *entry = symbol_map_matches(&job->symbolizer->map, name);
        vector_for_each (match, &entry->matches)
            if (!strcmp(function_origin(functions, match->function)->name, name))
                plan_visit(job, match->function, ALL_LINES);
    }
}

/* A loop at a function's first instruction, and the way into its outlined rest, are no new calls.
 */
static bool stays_within(struct job *job, struct address_pair branch, struct function *target)
{
    struct functions *functions = &job->symbolizer->functions;
    struct function *source = function_holding(job, branch.from);
    if (source == target)
        return code_flow(&job->code, branch.from).kind != FLOW_CALL &&
               code_flow(&job->code, branch.from).target;
    const char *symbol = function_part_symbol(functions, branch.to);
    return source && symbol && (name_is_outlined_rest(symbol) || name_is_split_part(symbol)) &&
           names_have_same_source(function_origin(functions, source)->name,
                                  function_origin(functions, target)->name);
}

static struct function *function_called(struct job *job, struct address_pair branch)
{
    struct function *target = function_entered(job, branch.to);
    return target && (job->raw || !stays_within(job, branch, target)) ? target : NULL;
}

/* NULL for a function that belongs in no profile. */
static const char *name_in_profile(struct job *job, struct function *function)
{
    const char *name = symbol_map_profile_name(&job->symbolizer->map, function);
    return is_per_unit_initializer(name) || name_is_branch_thunk(name) ? NULL : name;
}

static uint32_t add_to_function(struct job *job, const char *name, uint64_t total, uint64_t head)
{
    struct node_key key = {PROFILE_NO_PARENT, profile_name(job->profile, name)};
    return profile_add_node(job->profile, key, total, head);
}

static void count_entries(struct job *job)
{
    vector_for_each (branch, &job->flat->branches) {
        struct function *target = function_called(job, branch->pair);
        const char *name = target ? name_in_profile(job, target) : NULL;
        if (name)
            add_to_function(job, name, 0, branch->count);
    }
}

static void count_calls(struct job *job, struct function *caller, struct address_range part)
{
    const struct pair_list *branches = &job->flat->branches;
    for (size_t i = first_from(branches->items, branches->count, pair.from, part.low);
         i < branches->count && branches->items[i].pair.from < part.high; i++) {
        const struct pair_count *branch = &branches->items[i];
        struct function *target = function_called(job, branch->pair);
        if (!target)
            continue;
        const char *name = symbol_map_target_name(&job->symbolizer->map, caller, target);
        if (job->profile->has_probes)
            probe_tally_call(&job->probe_tally, branch->pair.from, name, branch->count);
        else
            tally_call(&job->tally, branch->pair.from, name, branch->count);
    }
}

static enum discriminator_style style_of(const struct job *job, const struct unit *unit)
{
    /* gcc numbers blocks plainly, and no compiler looks its numbers up. In a build with probes,
     * discriminators hold those of calls. */
    if ((unit->producer == PRODUCER_GCC && !job->raw) || job->binary_has_probes)
        return DISCRIMINATORS_IGNORED;
    return job->profile->is_flow_sensitive ? DISCRIMINATORS_WHOLE : DISCRIMINATORS_PACKED;
}

static void count_described(struct job *job, const struct visit *visit, const char *name)
{
    struct function *function = visit->function;
    const struct unit *unit = debug_info_unit(job->symbolizer->info, function->unit);
    tally_begin(&job->tally, &job->symbolizer->functions, function, name, style_of(job, unit));
    vector_for_each (part, &job->tally.layout.parts) {
        count_calls(job, function, part->range);
        if (visit->extent == ONLY_CALLS)
            continue;
        coverage_decode(&job->steps, &job->code, part->range, &job->instructions);
        vector_for_each (instruction, &job->instructions)
            if (instruction->count || visit->extent == ALL_LINES)
                tally_instruction(&job->tally, instruction);
    }
    struct symbolize_notes *notes = job->notes;
    bool by_clang = unit->producer == PRODUCER_CLANG;
    uint64_t *amount = by_clang && !function->origin.line ? &notes->undeclared : &notes->described;
    *amount = saturating_add(*amount, tally_end(&job->tally));
    notes->has_clang_units |= by_clang && !job->binary_has_probes;
    notes->has_clang_discriminators |= by_clang && job->tally.layout.lines.has_discriminators;
}

static void note_sampled_name(struct job *job, uint64_t elf_address)
{
    struct function *function = function_holding(job, elf_address);
    if (!function)
        return;
    const char *name = function_origin(&job->symbolizer->functions, function)->name;
    string_pool_add(&job->probe_tally.sampled_names, name, strlen(name));
}

static void note_sampled_names(struct job *job)
{
    vector_for_each (range, &job->flat->ranges)
        note_sampled_name(job, range->pair.from);
    vector_for_each (branch, &job->flat->branches) {
        note_sampled_name(job, branch->pair.from);
        note_sampled_name(job, branch->pair.to);
    }
}

static void count_probed(struct job *job, const struct visit *visit, const char *name)
{
    struct function *function = visit->function;
    const struct origin *origin = function_origin(&job->symbolizer->functions, function);
    struct symbolize_notes *notes = job->notes;
    uint64_t *amount = origin->line ? &notes->described : &notes->undeclared;
    if (!probe_tally_begin(&job->probe_tally, function, origin->name, name) ||
        (function->ranges.count > 1 && !job->raw &&
         !probe_tally_fits(&job->probe_tally, &job->code))) {
        probe_tally_skip(&job->probe_tally);
        amount = &notes->unprobed;
    }
    vector_for_each (part, &function->ranges) {
        count_calls(job, function, *part);
        if (visit->extent == ONLY_CALLS)
            continue;
        coverage_decode(&job->steps, &job->code, *part, &job->instructions);
        *amount = saturating_add(*amount, coverage_total(&job->instructions));
        if (job->fills_blocks)
            coverage_fill_blocks(&job->instructions);
        vector_for_each (instruction, &job->instructions)
            if (instruction->count || visit->extent == ALL_LINES)
                probe_tally_instruction(&job->probe_tally, instruction);
    }
    probe_tally_end(&job->probe_tally);
}

/* Its profile has one line, which tells how often it started. That is enough to show it hot. */
static void count_undescribed(struct job *job, const struct visit *visit, const char *name)
{
    struct address_range range = visit->function->ranges.items[0];
    coverage_decode(&job->steps, &job->code, range, &job->instructions);
    uint64_t total = coverage_total(&job->instructions);
    const struct unit *unit = symbolizer_unit_at(job->symbolizer, range.low);
    uint64_t *amount = unit && unit->producer == PRODUCER_CLANG ? &job->notes->undeclared
                                                                : &job->notes->undescribed;
    *amount = saturating_add(*amount, total);
    if (!total || job->raw || job->profile->has_probes)
        return;
    uint32_t node = add_to_function(job, name, total, 0);
    profile_raise_line(job->profile, profile_add_line(job->profile, node, (struct location){0}, 0),
                       job->instructions.items[0].count);
}

/* The compiler takes a listed function that has no profile for cold. So an alias or a folded twin
 * of a function that ran is left out. */
static void list_symbols(struct job *job)
{
    SCOPED(table_free) struct table starts = TABLE_OF(struct address_range, low);
    table_for_each (const struct visit, visit, &job->visits)
        table_insert(&starts, &visit->function->ranges.items[0].low, NULL);
    vector_for_each (symbol, &job->symbolizer->symbols.functions) {
        size_t length = name_source_length(symbol->name);
        if (!table_find(&starts, &symbol->elf_address) ||
            string_pool_find(&job->profile->names, symbol->name, length, NULL))
            string_pool_add(&job->profile->symbols, symbol->name, length);
    }
}

struct error *symbolize(struct symbolizer *symbolizer, const struct flat_counts *flat,
                        struct symbolize_options options, struct profile *profile,
                        struct symbolize_notes *notes)
{
    *notes = (struct symbolize_notes){0};
    profile->is_flow_sensitive = symbolizer->symbols.has_flow_sensitive_mark;
    SCOPED(probe_index_free_guard) struct probe_index *probes = NULL;
    profile->has_probes = options.by_probes && has_probes(symbolizer);
    if (profile->has_probes)
        TRY(probe_index_open(symbolizer, &probes));
    struct job job = {symbolizer,
                      flat,
                      options.raw,
                      profile,
                      notes,
                      .code = {symbolizer->binary, symbolizer->image},
                      .steps = coverage_of(&flat->ranges),
                      .visits = TABLE_OF(struct visit, function),
                      .tally = {profile},
                      .probe_tally = {&job.tally, probes},
                      .binary_has_probes = has_probes(symbolizer),
                      .fills_blocks =
                          probes && !options.raw && flat_counts_are_timer_samples(flat)};
    plan_visits(&job);
    plan_namesakes(&job);
    if (probes)
        note_sampled_names(&job);
    SCOPED(vector_free) visit_list visits = visits_by_unit(&job);
    vector_for_each (visit, &visits) {
        const char *name = name_in_profile(&job, visit->function);
        if (name && visit->function->unit == NO_UNIT)
            count_undescribed(&job, visit, name);
        else if (name && probes)
            count_probed(&job, visit, name);
        else if (name)
            count_described(&job, visit, name);
    }
    tally_finish(&job.tally);
    probe_tally_free(&job.probe_tally);
    if (!probes)
        count_entries(&job);
    /* Timer samples miss too many functions to call the rest cold. */
    if (options.lists_symbols && !flat_counts_are_timer_samples(flat))
        list_symbols(&job);
    vector_free(&job.steps);
    vector_free(&job.instructions);
    table_free(&job.visits);
    return symbolizer_failure(symbolizer);
}
