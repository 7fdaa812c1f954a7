#include "loader/selection.h"

#include "arch/arch.h"
#include "base/number.h"
#include "base/search.h"
#include "symbolmap/names.h"

static void plan_visit(struct table *visits, struct function *function, enum extent extent)
{
    if (!function)
        return;
    struct visit *visit = table_insert(visits, &function, NULL);
    if (visit->extent < extent)
        visit->extent = extent;
}

struct function *function_entered(struct symbolizer *symbolizer, uint64_t elf_address, bool raw)
{
    struct functions *functions = &symbolizer->functions;
    const struct cfi_entry *entry = raw ? NULL : table_find(&symbolizer->cfi_entries, &elf_address);
    if (entry)
        elf_address = entry->function;
    struct function *function = function_at(functions, elf_address, NULL);
    return function && (function->unit != NO_UNIT || !raw) &&
                   function_starts_at(functions, function, elf_address)
               ? function
               : NULL;
}

/* A range that was never checked may run on through many functions. */
static void plan_stretch(struct table *visits, struct symbolizer *symbolizer, uint64_t low,
                         uint64_t high)
{
    const struct elf_segment *segment = elf_segment_at_address(symbolizer->binary, low);
    if (!segment || !segment->executable)
        return;
    high = MIN(high, segment->elf_address + MIN(segment->size, symbolizer->binary->size));
    for (struct address_range part; low < high; low = part.high) {
        part.high = low + 1;
        plan_visit(visits, function_at(&symbolizer->functions, low, &part), LINES_THAT_RAN);
    }
}

static int compare_visits(const void *left, const void *right)
{
    const struct function *a = ((const struct visit *)left)->function;
    const struct function *b = ((const struct visit *)right)->function;
    return a->unit != b->unit ? ORDER(a->unit, b->unit)
                              : ORDER(a->ranges.items[0].low, b->ranges.items[0].low);
}

static visit_list by_unit(const struct table *visits)
{
    visit_list list = {0};
    table_for_each (const struct visit, visit, visits)
        vector_push(&list, *visit);
    vector_sort(&list, compare_visits);
    return list;
}

/* Clones and same-named statics share one profile, so the lines of all of them belong in it. */
static void plan_namesakes(struct table *visits, struct symbolizer *symbolizer)
{
    struct functions *functions = &symbolizer->functions;
    SCOPED(vector_free) visit_list sampled = by_unit(visits);
    SCOPED(string_pool_free) struct string_pool done = {0};
    vector_for_each (visit, &sampled) {
        const char *name = function_origin(functions, visit->function)->name;
        size_t before = done.strings.count;
        if (visit->extent != ALL_LINES || string_pool_add(&done, name, strlen(name)) < before)
            continue;
        const struct symbol_entry *entry = symbol_map_matches(&symbolizer->map, name);
        vector_for_each (match, &entry->matches)
            if (!strcmp(function_origin(functions, match->function)->name, name))
                plan_visit(visits, match->function, ALL_LINES);
    }
}

visit_list plan_visits(struct symbolizer *symbolizer, const struct flat_counts *flat,
                       const coverage *steps, const struct preinlining *preinlining, bool raw)
{
    struct functions *functions = &symbolizer->functions;
    SCOPED(table_free) struct table visits = TABLE_OF(struct visit, function);
    vector_for_each (range, &flat->ranges)
        plan_visit(&visits, function_at(functions, range->pair.from, NULL), ALL_LINES);
    vector_for_each (step, steps)
        if (step->count)
            plan_stretch(&visits, symbolizer, step->elf_address, step[1].elf_address);
    vector_for_each (branch, &flat->branches)
        if (function_entered(symbolizer, branch->pair.to, raw))
            plan_visit(&visits, function_at(functions, branch->pair.from, NULL), ONLY_CALLS);
    vector_for_each (call, &preinlining->calls)
        plan_visit(&visits, call->caller, ONLY_CALLS);
    plan_namesakes(&visits, symbolizer);
    return by_unit(&visits);
}

/* Such a symbol has no type, and may have aliases. */
static bool is_kernels_thunk(const struct elf_symbols *symbols, uint64_t elf_address)
{
    const struct elf_symbol *all = symbols->labels.items;
    size_t count = symbols->labels.count;
    for (size_t i = first_from(all, count, elf_address, elf_address);
         i < count && all[i].elf_address == elf_address; i++)
        if (arch_thunk_named(all[i].name) == INDIRECT_THUNK)
            return true;
    return false;
}

bool flow_is_indirect(const struct symbolizer *symbolizer, struct flow flow)
{
    if (flow.kind != FLOW_CALL && flow.kind != FLOW_JUMP)
        return false;
    const char *symbol = function_part_symbol(&symbolizer->functions, flow.target);
    return !flow.target || (symbol && arch_thunk_named(symbol) == INDIRECT_THUNK) ||
           is_kernels_thunk(&symbolizer->symbols, flow.target);
}
