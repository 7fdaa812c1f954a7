#include "loader/preinline.h"

#include "base/number.h"
#include "base/search.h"
#include "loader/target_features.h"
#include "symbolmap/visibility.h"

/* A callee is nested only where it is small, hot, and unlike its mean over all callers. */
enum { MAX_CALLEE_BYTES = 1500 };
static const double least_share_of_program = 0.0002, least_distance = 0.1;

/* The compiler promotes a nested target first, and holds its calls against the site's others. */
static const double least_share_of_site = 0.9;

enum { SHORTEST_DIRECT_CALL_BYTES = 4, LONGEST_DIRECT_CALL_BYTES = 5 };

typedef VECTOR(struct context_count) step_list;

struct function_steps {
    struct function *function;
    step_list steps; /* by return address */
    double executed_bytes;
};

struct host {
    struct function *function;
};

struct planner {
    struct symbolizer *symbolizer;
    struct code code;
    const struct flat_counts *flat;
    struct preinlining plan;
    struct target_features features;
    bool has_lto;
    struct table hosts; /* the functions in which others are nested */
    double least_bytes; /* that a callee must execute for one call */
};

typedef VECTOR(struct function_steps) callee_list;

static int compare_callees(const void *left, const void *right)
{
    const struct function_steps *a = left, *b = right;
    return ORDER(b->executed_bytes, a->executed_bytes)
               ?: ORDER(a->function->ranges.items[0].low, b->function->ranges.items[0].low);
}

/* The hottest first. */
static callee_list steps_by_function(struct functions *functions, struct context_list contexts)
{
    SCOPED(table_free) struct table all = TABLE_OF(struct function_steps, function);
    vector_for_each (entry, &contexts) {
        struct address_range part;
        struct function *function = function_at(functions, entry->step.range.from, &part);
        if (!function || entry->step.range.to < entry->step.range.from ||
            entry->step.range.to >= part.high)
            continue;
        struct function_steps *found = table_insert(&all, &function, NULL);
        vector_push(&found->steps, *entry);
    }
    callee_list list = {0};
    table_for_each (struct function_steps, each, &all) {
        each->executed_bytes =
            executed_bytes_of((struct context_list){each->steps.items, each->steps.count});
        vector_push(&list, *each);
    }
    vector_sort(&list, compare_callees);
    return list;
}

static bool is_small(const struct function *function)
{
    uint64_t bytes = 0;
    vector_for_each (part, &function->ranges)
        bytes += part->high - part->low;
    return bytes <= MAX_CALLEE_BYTES;
}

/* The call that returns to the address, if it goes to `entry` nearly always; otherwise 0. A
 * function that was reached by a tail call has a return address that fails this. */
static uint64_t call_before(const struct planner *planner, uint64_t return_address, uint64_t entry)
{
    for (uint32_t bytes = LONGEST_DIRECT_CALL_BYTES; bytes >= SHORTEST_DIRECT_CALL_BYTES; bytes--) {
        struct flow direct = code_flow(&planner->code, return_address - bytes);
        if (direct.kind == FLOW_CALL && direct.length == bytes && direct.target == entry)
            return return_address - bytes;
    }
    const struct pair_list *branches = &planner->flat->branches;
    size_t end = first_from(branches->items, branches->count, pair.from, return_address);
    if (!end)
        return 0;
    uint64_t call = branches->items[end - 1].pair.from;
    struct flow flow = code_flow(&planner->code, call);
    if (flow.kind != FLOW_CALL || call + flow.length != return_address)
        return 0;
    double all = 0, to_entry = 0;
    for (; end && branches->items[end - 1].pair.from == call; end--) {
        all += (double)branches->items[end - 1].count;
        to_entry +=
            branches->items[end - 1].pair.to == entry ? (double)branches->items[end - 1].count : 0;
    }
    return to_entry >= least_share_of_site * all ? call : 0;
}

/* Without LTO, a C++ inline function whose code came from another unit is left alone, though the
 * compiler could inline it: the rules for nesting were measured without those. */
static bool can_inline(struct planner *planner, uint64_t call, struct function *caller,
                       struct function *callee)
{
    struct symbolizer *symbolizer = planner->symbolizer;
    if (!caller || caller == callee || caller->unit == NO_UNIT)
        return false;
    const char *name = symbol_map_target_name(&symbolizer->map, caller, callee);
    return name && symbol_map_can_nest(&symbolizer->map, name) &&
           !symbol_map_has_alias(&symbolizer->map, name) &&
           (code_flow(&planner->code, call).target == callee->ranges.items[0].low ||
            target_features_suffice(&planner->features, caller, callee)) &&
           (planner->has_lto || functions_share_unit(&symbolizer->functions, caller, callee));
}

/* `steps` are those of one caller. */
static bool try_nesting(struct planner *planner, const struct split_function *callee,
                        struct context_list steps)
{
    if (executed_bytes_of(steps) < planner->least_bytes)
        return false;
    uint64_t entry = callee->function->ranges.items[0].low;
    uint64_t call = call_before(planner, steps.items->step.return_address, entry);
    struct function *caller =
        call ? function_at(&planner->symbolizer->functions, call, NULL) : NULL;
    if (table_find(&planner->plan.functions, &caller) ||
        !can_inline(planner, call, caller, callee->function))
        return false;
    struct context_counts counts = context_counts_of(steps);
    if (context_counts_distance(&counts, &callee->whole) < least_distance) {
        context_counts_free(&counts);
        return false;
    }
    vector_push(&planner->plan.calls, {{call, entry}, caller, callee->function, counts});
    table_insert(&planner->hosts, &caller, NULL);
    return true;
}

static void plan_function(struct planner *planner, struct function *function,
                          const step_list *steps)
{
    struct split_function split = {
        function, context_counts_of((struct context_list){steps->items, steps->count})};
    SCOPED(vector_free) step_list rest = {0};
    for (size_t first = 0, end; first < steps->count; first = end) {
        end = count_up_to(steps->items, steps->count, step.return_address,
                          steps->items[first].step.return_address);
        struct context_list of_caller = {steps->items + first, end - first};
        if (!try_nesting(planner, &split, of_caller))
            vector_for_each (entry, &of_caller)
                vector_push(&rest, *entry);
    }
    if (rest.count == steps->count) {
        context_counts_free(&split.whole);
        return;
    }
    split.rest = context_counts_of((struct context_list){rest.items, rest.count});
    *(struct split_function *)table_insert(&planner->plan.functions, &function, NULL) = split;
}

static int compare_calls(const void *left, const void *right)
{
    const struct nested_call *a = left, *b = right;
    return ORDER(a->branch.from, b->branch.from);
}

struct preinlining preinlining_of(struct symbolizer *symbolizer, const struct flat_counts *flat,
                                  struct context_list contexts, bool has_lto)
{
    struct planner planner = {symbolizer,
                              {symbolizer->binary, symbolizer->image},
                              flat,
                              {.functions = TABLE_OF(struct split_function, function)}};
    planner.has_lto = has_lto;
    planner.hosts = TABLE_OF(struct host, function);
    planner.features = target_features_new(planner.code);
    planner.least_bytes = least_share_of_program * executed_bytes_of(contexts);
    SCOPED(vector_free) callee_list all = steps_by_function(&symbolizer->functions, contexts);
    vector_for_each (callee, &all) {
        if (callee->executed_bytes >= planner.least_bytes && callee->function->unit != NO_UNIT &&
            is_small(callee->function) && !table_find(&planner.hosts, &callee->function))
            plan_function(&planner, callee->function, &callee->steps);
        vector_free(&callee->steps);
    }
    table_free(&planner.hosts);
    table_free(&planner.features.of_function);
    vector_sort(&planner.plan.calls, compare_calls);
    return planner.plan;
}

void preinlining_free(struct preinlining *plan)
{
    vector_for_each (call, &plan->calls)
        context_counts_free(&call->counts);
    table_for_each (struct split_function, split, &plan->functions) {
        context_counts_free(&split->whole);
        context_counts_free(&split->rest);
    }
    vector_free(&plan->calls);
    table_free(&plan->functions);
}

const struct nested_call *preinlining_find(const struct preinlining *plan,
                                           struct address_pair branch)
{
    size_t passed = count_up_to(plan->calls.items, plan->calls.count, branch.from, branch.from);
    const struct nested_call *call = passed ? &plan->calls.items[passed - 1] : NULL;
    return call && call->branch.from == branch.from && call->branch.to == branch.to ? call : NULL;
}

struct share preinlining_nested_share(const struct preinlining *plan,
                                      const struct nested_call *call)
{
    const struct split_function *split = table_find(&plan->functions, &call->callee);
    return (struct share){&call->counts, &split->whole};
}

struct share preinlining_own_share(const struct preinlining *plan, struct function *function)
{
    const struct split_function *split = table_find(&plan->functions, &function);
    return split ? (struct share){&split->rest, &split->whole, LEAST_OWN_SHARE} : (struct share){0};
}
