#include "loader/symbolize.h"

#include "base/number.h"
#include "base/search.h"
#include "elf/kernel.h"
#include "loader/foreign_inlinees.h"
#include "loader/naming.h"
#include "loader/outlining.h"
#include "loader/probe_tally.h"
#include "loader/promoted_calls.h"
#include "loader/selection.h"
#include "loader/statement_tally.h"
#include "loader/target_features.h"
#include "profile/format/gcc.h"
#include "symbolmap/gcc_names.h"
#include "symbolmap/names.h"
#include "symbolmap/visibility.h"

/* One place in the profile where a function is counted: its own, or nested at a call. */
struct copy {
    struct function *function;
    enum extent extent;
    struct share share; /* of the function's counts */
    bool is_nested;
    struct line_key call;
};

struct job {
    struct symbolizer *symbolizer;
    const struct flat_counts *flat;
    bool raw;
    struct profile *profile;
    struct symbolize_notes *notes;
    struct code code;
    struct preinlining preinlining;
    VECTOR(struct copy) copies; /* that are still to be counted */
    struct tally tally;
    struct probe_tally probe_tally;         /* in use if the profile has probes */
    struct statement_tally statement_tally; /* in use for gcc's code */
    struct outlining outlining;             /* in use for clang's code */
    struct foreign_inlinees foreign;        /* the same */
    struct promoted_calls promoted;         /* the same */
    struct graph graph;                     /* its coverage serves all functions */
    struct target_features features;
    bool for_gcc, for_llvm, binary_has_probes;
    bool has_lto; /* and the profile is to allow for that */
    instruction_list instructions;
};

static struct function *function_holding(struct job *job, uint64_t elf_address)
{
    return function_at(&job->symbolizer->functions, elf_address, NULL);
}

static bool is_by_gcc(const struct job *job, const struct function *function)
{
    return job->for_gcc && function_producer(&job->symbolizer->functions, function) == PRODUCER_GCC;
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
    /* The first lines of its function may have been inlined, and have counted the call. */
    if (symbol && name_is_outlined_rest(symbol) && is_by_gcc(job, target))
        return true;
    return source && symbol && (name_is_outlined_rest(symbol) || name_is_split_part(symbol)) &&
           names_have_same_source(function_origin(functions, source)->name,
                                  function_origin(functions, target)->name);
}

static struct function *function_called(struct job *job, struct address_pair branch)
{
    struct function *target = function_entered(job->symbolizer, branch.to, job->raw);
    return target && (job->raw || !stays_within(job, branch, target)) ? target : NULL;
}

/* `name` is that of `function`, or NULL. */
static const char *with_label_mark(struct job *job, struct function *function, const char *name)
{
    if (!name || !job->for_gcc || !function_has_gcc_label(&job->symbolizer->functions, function))
        return name;
    auto_free char *marked = string_format("%c%s", GCC_LABEL_MARK, name);
    return string_pool_text(&job->profile->names, profile_name(job->profile, marked));
}

/* NULL for a function that belongs in no profile. */
static const char *name_in_profile(struct job *job, struct function *function)
{
    /* gcc would find a count for none of its blocks, and take them all for cold. */
    if (job->for_gcc && function->unit == NO_UNIT)
        return NULL;
    const char *name =
        with_label_mark(job, function, symbol_map_profile_name(&job->symbolizer->map, function));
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
        if (table_find(&job->symbolizer->cfi_entries, &branch->pair.to))
            continue; /* the jump that follows counts */
        struct function *target = function_called(job, branch->pair);
        const char *name = target ? name_in_profile(job, target) : NULL;
        double share = preinlining_find(&job->preinlining, branch->pair) ? LEAST_OWN_SHARE : 1;
        if (name)
            add_to_function(job, name, 0, count_times(branch->count, share));
    }
}

static uint32_t count_call(struct job *job, uint64_t elf_address, const char *target,
                           uint64_t count)
{
    return job->profile->has_probes
               ? probe_tally_call(&job->probe_tally, elf_address, target, count)
               : tally_call(&job->tally, elf_address, target, count);
}

/* Under LTO, one to another unit or through a pointer; see loader/foreign_inlinees.h. */
static bool is_foreign_call(struct job *job, const struct nested_call *call)
{
    return job->has_lto &&
           (!functions_share_unit(&job->symbolizer->functions, call->caller, call->callee) ||
            code_flow(&job->code, call->branch.from).target != call->branch.to);
}

/* A call that lasts long may never have been seen to start. */
static void plan_nested_copies(struct job *job, struct address_range part)
{
    const struct preinlining *plan = &job->preinlining;
    for (size_t i = first_from(plan->calls.items, plan->calls.count, branch.from, part.low);
         i < plan->calls.count && plan->calls.items[i].branch.from < part.high; i++) {
        const struct nested_call *call = &plan->calls.items[i];
        uint32_t line = count_call(job, call->branch.from, NULL, 0);
        if (line == TALLY_NO_LINE)
            continue;
        struct line_key key = profile_line_at(job->profile, line)->key;
        vector_push(&job->copies,
                    {call->callee, ALL_LINES, preinlining_nested_share(plan, call), true, key});
        const char *name = is_foreign_call(job, call) ? name_in_profile(job, call->callee) : NULL;
        if (name)
            foreign_inlinees_note(&job->foreign,
                                  (struct target_key){line, profile_name(job->profile, name)});
    }
}

/* A direct call is never promoted, and only C and C++ force a function inline. */
static bool may_break_build(struct job *job, struct address_pair branch, struct function *caller,
                            struct function *target)
{
    enum producer producer = function_producer(&job->symbolizer->functions, target);
    return !job->raw && (producer == PRODUCER_CLANG || producer == PRODUCER_GCC) &&
           code_flow(&job->code, branch.from).target != branch.to &&
           !target_features_suffice(&job->features, caller, target);
}

static void count_calls(struct job *job, const struct copy *copy, struct address_range part)
{
    plan_nested_copies(job, part);
    const struct pair_list *branches = &job->flat->branches;
    for (size_t i = first_from(branches->items, branches->count, pair.from, part.low);
         i < branches->count && branches->items[i].pair.from < part.high; i++) {
        const struct pair_count *branch = &branches->items[i];
        struct function *target = function_called(job, branch->pair);
        uint64_t count =
            target ? count_times(branch->count, share_of_branch(copy->share, branch->pair)) : 0;
        if (!count)
            continue;
        bool is_unnamed = preinlining_find(&job->preinlining, branch->pair) ||
                          may_break_build(job, branch->pair, copy->function, target) ||
                          (!job->profile->has_probes && job->tally.only_totals &&
                           is_beside_indirect_call(&job->statement_tally.calls, branch->pair.from));
        count_call(job, branch->pair.from,
                   is_unnamed ? NULL
                              : with_label_mark(job, target,
                                                symbol_map_target_name(&job->symbolizer->map,
                                                                       copy->function, target)),
                   count);
    }
}

static uint64_t count_in_copy(const struct copy *copy,
                              const struct counted_instruction *instruction)
{
    return count_times(instruction->count, share_at(copy->share, instruction->elf_address));
}

static void decode_share(struct job *job, const struct copy *copy, struct address_range part)
{
    coverage_decode(&job->graph.steps, &job->code, part, &job->instructions);
    if (copy->share.part)
        vector_for_each (instruction, &job->instructions)
            instruction->count = count_in_copy(copy, instruction);
}

static enum discriminator_style style_of(const struct job *job, const struct unit *unit)
{
    /* In a build with probes, clang's discriminators hold those of calls. */
    if (job->binary_has_probes && (unit->producer != PRODUCER_GCC || job->raw))
        return DISCRIMINATORS_IGNORED;
    return discriminator_style_of(job->symbolizer, unit, job->raw);
}

static void count_instruction(struct job *job, const struct copy *copy,
                              struct counted_instruction instruction)
{
    instruction.count = count_in_copy(copy, &instruction);
    if (!instruction.count && copy->extent != ALL_LINES)
        return;
    tally_instruction(&job->tally, &instruction);
    outlining_instruction(&job->outlining, &instruction);
}

static void count_by_parts(struct job *job, const struct copy *copy)
{
    vector_for_each (part, &job->tally.layout.parts) {
        coverage_decode(&job->graph.steps, &job->code, part->range, &job->instructions);
        vector_for_each (instruction, &job->instructions)
            count_instruction(job, copy, *instruction);
    }
}

static void count_by_blocks(struct job *job, const struct copy *copy)
{
    const struct graph *graph = &job->graph;
    for (size_t i = 0; i < graph->instructions.count; i++) {
        job->tally.block = graph->vertex_of.items[i];
        count_instruction(job, copy, graph->instructions.items[i]);
    }
    line_copies_add(graph, &job->tally.pieces, job->profile);
    promoted_calls_find(&job->promoted, copy->function, copy->share);
}

static void count_described(struct job *job, const struct copy *copy, const char *name)
{
    struct function *function = copy->function;
    const struct unit *unit = debug_info_unit(job->symbolizer->info, function->unit);
    tally_begin(&job->tally, &job->symbolizer->functions, function, name, style_of(job, unit));
    job->tally.only_totals = is_by_gcc(job, function);
    if (job->tally.only_totals)
        tally_statements(&job->statement_tally, function, copy->share);
    job->tally.adds_copies =
        job->for_llvm && unit->producer != PRODUCER_GCC && graph_read(&job->graph, function);
    bool by_clang = unit->producer == PRODUCER_CLANG;
    if (by_clang && job->for_llvm) {
        outlining_begin(&job->outlining);
        foreign_inlinees_find(&job->foreign, &job->tally.layout, name);
    }
    vector_for_each (part, &job->tally.layout.parts)
        count_calls(job, copy, part->range);
    if (copy->extent != ONLY_CALLS && job->tally.adds_copies)
        count_by_blocks(job, copy);
    else if (copy->extent != ONLY_CALLS)
        count_by_parts(job, copy);
    outlining_end(&job->outlining);
    struct symbolize_notes *notes = job->notes;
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

static void count_probed(struct job *job, const struct copy *copy, const char *name)
{
    struct function *function = copy->function;
    const struct origin *origin = function_origin(&job->symbolizer->functions, function);
    struct symbolize_notes *notes = job->notes;
    uint64_t *amount = origin->line ? &notes->described : &notes->undeclared;
    if (!probe_tally_begin(&job->probe_tally, function, origin->name, name) ||
        (function->ranges.count > 1 && !job->raw &&
         !probe_tally_fits(&job->probe_tally, &job->code))) {
        probe_tally_skip(&job->probe_tally);
        amount = &notes->unprobed;
    } else if (!job->raw && job->code.binary->machine == EM_AARCH64) {
        probe_tally_recover_calls(&job->probe_tally, &job->code, &job->symbolizer->functions,
                                  function);
    }
    if (job->has_lto) {
        layout_read(&job->tally.layout, &job->symbolizer->functions, function);
        foreign_inlinees_find(&job->foreign, &job->tally.layout, name);
    }
    vector_for_each (part, &function->ranges) {
        count_calls(job, copy, *part);
        if (copy->extent == ONLY_CALLS)
            continue;
        decode_share(job, copy, *part);
        *amount = saturating_add(*amount, coverage_total(&job->instructions));
        vector_for_each (instruction, &job->instructions)
            if (instruction->count || copy->extent == ALL_LINES)
                probe_tally_instruction(&job->probe_tally, instruction);
    }
    probe_tally_end(&job->probe_tally);
}

/* Its profile has one line, which tells how often it started. That is enough to show it hot. */
static void count_undescribed(struct job *job, const struct copy *copy, const char *name)
{
    struct address_range range = copy->function->ranges.items[0];
    coverage_decode(&job->graph.steps, &job->code, range, &job->instructions);
    uint64_t total = coverage_total(&job->instructions);
    const struct unit *unit = symbolizer_unit_at(job->symbolizer, range.low);
    uint64_t *amount = unit && unit->producer == PRODUCER_CLANG ? &job->notes->undeclared
                                                                : &job->notes->undescribed;
    *amount = saturating_add(*amount, total);
    if (!job->instructions.count || !total || !name || job->raw || job->profile->has_probes)
        return;
    uint32_t node = add_to_function(job, name, total, 0);
    profile_raise_line(job->profile, profile_add_line(job->profile, node, (struct location){0}, 0),
                       job->instructions.items[0].count);
}

static void count_with_nested_callees(struct job *job, struct visit visit)
{
    vector_push(&job->copies, {visit.function, visit.extent,
                               preinlining_own_share(&job->preinlining, visit.function)});
    while (job->copies.count) {
        struct copy copy = job->copies.items[--job->copies.count];
        const char *name = name_in_profile(job, copy.function);
        job->tally.nested_at = copy.is_nested ? &copy.call : NULL;
        if (copy.function->unit == NO_UNIT && (name || job->for_gcc))
            count_undescribed(job, &copy, name);
        else if (name && job->profile->has_probes)
            count_probed(job, &copy, name);
        else if (name)
            count_described(job, &copy, name);
        job->tally.nested_at = NULL;
    }
}

/* When ThinLTO copies a caller into another unit, it forgets targets that are only nested. */
static void finish_inlinees(struct job *job)
{
    promoted_calls_complete(&job->promoted);
    if (job->has_lto)
        table_for_each (const struct profile_target, call, &job->promoted.hits)
            foreign_inlinees_note(&job->foreign, call->key);
    foreign_inlinees_outline(&job->foreign, &job->symbolizer->map);
}

/* The compiler takes a listed function that has no profile for cold. So an alias or a folded twin
 * of a function that ran is left out. */
static void list_symbols(struct job *job, const visit_list *visits)
{
    SCOPED(table_free) struct table starts = TABLE_OF(struct address_range, low);
    vector_for_each (visit, visits)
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
    profile->has_probes = options.for_llvm && has_probes(symbolizer);
    if (profile->has_probes)
        TRY(probe_index_open(symbolizer, &probes));
    bool uses_lto = options.for_llvm && !options.raw && symbolizer->has_lto;
    bool nests_across_units =
        uses_lto && !is_kernel_file(symbolizer->binary); /* see promote/program.h */
    struct job job = {
        symbolizer,
        flat,
        options.raw,
        profile,
        notes,
        .code = {symbolizer->binary, symbolizer->image},
        .preinlining = preinlining_of(symbolizer, flat, options.contexts, nests_across_units),
        .tally = {profile},
        .graph = graph_new(symbolizer, flat),
        .promoted = promoted_calls_new(symbolizer, &job.tally, &job.graph),
        .probe_tally = {&job.tally, probes},
        .statement_tally = statement_tally_new(&job.tally, symbolizer, flat),
        .outlining = {&job.tally, &symbolizer->map},
        .foreign = foreign_inlinees_new(profile),
        .has_lto = uses_lto,
        .features = target_features_new((struct code){symbolizer->binary, symbolizer->image}),
        .for_llvm = options.for_llvm && !options.raw,
        .for_gcc = options.for_gcc && !options.raw,
        .binary_has_probes = has_probes(symbolizer)};
    SCOPED(vector_free)
    visit_list visits =
        plan_visits(symbolizer, flat, &job.graph.steps, &job.preinlining, options.raw);
    if (options.for_llvm)
        choose_naming(symbolizer, &visits, options.raw, profile);
    if (probes)
        note_sampled_names(&job);
    vector_for_each (visit, &visits)
        count_with_nested_callees(&job, *visit);
    tally_finish(&job.tally);
    probe_tally_free(&job.probe_tally);
    statement_tally_free(&job.statement_tally);
    if (!probes)
        count_entries(&job);
    finish_inlinees(&job);
    if (options.lists_symbols)
        list_symbols(&job, &visits);
    vector_free(&job.outlining.frames);
    table_free(&job.features.of_function);
    graph_free(&job.graph);
    promoted_calls_free(&job.promoted);
    vector_free(&job.instructions);
    vector_free(&job.copies);
    preinlining_free(&job.preinlining);
    return symbolizer_failure(symbolizer);
}
