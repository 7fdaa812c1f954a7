#include "loader/coverage.h"

#include "base/number.h"
#include "base/search.h"

static int compare_steps(const void *left, const void *right)
{
    const struct coverage_step *a = left, *b = right;
    return ORDER(a->elf_address, b->elf_address);
}

static void add_step(coverage *steps, uint64_t elf_address, unsigned __int128 count)
{
    if (steps->count && steps->items[steps->count - 1].elf_address == elf_address)
        steps->count--;
    vector_push(steps, {elf_address, count > UINT64_MAX ? UINT64_MAX : (uint64_t)count});
}

coverage coverage_of(const struct pair_list *ranges)
{
    SCOPED(vector_free) coverage starts = {0};
    SCOPED(vector_free) coverage ends = {0};
    vector_for_each (range, ranges) {
        if (range->pair.from > range->pair.to || range->pair.to == UINT64_MAX)
            continue;
        vector_push(&starts, {range->pair.from, range->count});
        vector_push(&ends, {range->pair.to + 1, range->count});
    }
    vector_sort(&ends, compare_steps);

    coverage steps = {0};
    unsigned __int128 count = 0;
    size_t started = 0;
    vector_for_each (end, &ends) {
        for (; started < starts.count && starts.items[started].elf_address < end->elf_address;
             started++)
            add_step(&steps, starts.items[started].elf_address,
                     count += starts.items[started].count);
        add_step(&steps, end->elf_address, count -= end->count);
    }
    return steps;
}

void coverage_decode(const coverage *steps, const struct code *code, struct address_range part,
                     instruction_list *instructions)
{
    instructions->count = 0;
    size_t passed = count_up_to(steps->items, steps->count, elf_address, part.low);
    for (uint64_t at = part.low; at < part.high;) {
        while (passed < steps->count && steps->items[passed].elf_address <= at)
            passed++;
        struct flow flow = code_flow(code, at);
        if (flow.kind != FLOW_INVALID)
            vector_push(instructions, {at, passed ? steps->items[passed - 1].count : 0, flow});
        at += flow.length;
    }
}

uint64_t coverage_total(const instruction_list *instructions)
{
    uint64_t total = 0;
    vector_for_each (instruction, instructions)
        total = saturating_add(total,
                               saturating_multiply(instruction->count, instruction->flow.length));
    return total;
}
