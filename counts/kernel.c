#include "counts/kernel.h"

#include "base/search.h"
#include "elf/kernel.h"
#include "elf/symbols.h"

/* An address is that of an instruction which ran, or one at which the code went on. */
enum role { RAN, WENT_ON };

typedef uint64_t address_mover(void *context, uint64_t address, enum role role);

static void move_pairs(struct table *pairs, enum role first, address_mover *move, void *context)
{
    struct table moved = TABLE_OF(struct pair_count, pair);
    table_for_each (const struct pair_count, entry, pairs)
        counts_bump(&moved, move(context, entry->pair.from, first),
                    move(context, entry->pair.to, first == RAN ? WENT_ON : RAN), entry->count);
    table_free(pairs);
    *pairs = moved;
}

static void move_addresses(struct counts_part *part, address_mover *move, void *context)
{
    move_pairs(&part->ranges, WENT_ON, move, context);
    move_pairs(&part->branches, RAN, move, context);
    struct table moved = TABLE_OF(struct context_count, step);
    table_for_each (const struct context_count, entry, &part->contexts) {
        const struct context_step *step = &entry->step;
        struct context_step to = {
            move(context, step->return_address, WENT_ON),
            {move(context, step->range.from, WENT_ON), move(context, step->range.to, RAN)},
            move(context, step->target, WENT_ON)};
        if (to.range.from <= to.range.to)
            counts_bump_context(&moved, to, entry->count);
    }
    table_free(&part->contexts);
    part->contexts = moved;
}

static uint64_t placed(void *code_start, uint64_t address, enum role role)
{
    (void)role;
    return address >= UNPLACED_CODE_START && address < UNPLACED_CODE_END
               ? *(const uint64_t *)code_start + (address - UNPLACED_CODE_START)
               : address;
}

void place_kernel_counts(const struct elf_file *binary, struct counts *counts)
{
    uint64_t code_start = elf_first_code_segment(binary)->elf_address;
    vector_for_each (part, &counts->parts)
        move_addresses(part, placed, &code_start);
}

struct instruction {
    uint64_t elf_address;
    struct flow flow;
};

struct decoded_function {
    uint64_t elf_address;
    VECTOR(struct instruction) instructions;
};

struct fitter {
    const struct code *code;
    struct elf_symbols symbols;
    struct table functions;
};

static void fitter_free(struct fitter *fitter)
{
    elf_symbols_free(&fitter->symbols);
    table_for_each (struct decoded_function, function, &fitter->functions)
        vector_free(&function->instructions);
    table_free(&fitter->functions);
}

/* The instruction that covers the address, and in `end` the end of its function's; or NULL. */
static const struct instruction *instruction_over(struct fitter *fitter, uint64_t address,
                                                  const struct instruction **end)
{
    const struct elf_symbol *symbol = elf_symbols_before(&fitter->symbols, address, NULL);
    if (!symbol || address - symbol->elf_address >= symbol->size ||
        symbol->size > fitter->code->image->size)
        return NULL;
    bool is_new = false;
    struct decoded_function *function =
        table_insert(&fitter->functions, &symbol->elf_address, &is_new);
    for (uint64_t at = symbol->elf_address; is_new && at - symbol->elf_address < symbol->size;)
        at += vector_push(&function->instructions, {at, code_flow(fitter->code, at)})->flow.length;
    const struct instruction *first = function->instructions.items;
    *end = first + function->instructions.count;
    return first + count_up_to(first, function->instructions.count, elf_address, address) - 1;
}

static uint64_t at_edge(void *fitter, uint64_t address, enum role role)
{
    const struct instruction *end = NULL, *over = instruction_over(fitter, address, &end);
    return !over || over->elf_address == address ? address
           : role == RAN                         ? over->elf_address
                                                 : over->elf_address + over->flow.length;
}

/* Only direct branches are rewritten. What is left impossible is dropped later. */
static void split_range(struct fitter *fitter, struct pair_count range, struct table *ranges,
                        struct table *branches)
{
    const struct instruction *end = NULL, *at = instruction_over(fitter, range.pair.from, &end);
    bool is_in_one_function = at && range.pair.to <= end[-1].elf_address;
    for (; is_in_one_function && at->elf_address < range.pair.to; at++) {
        if (!at->flow.target || at->flow.kind == FLOW_CONDITIONAL)
            continue;
        counts_bump(ranges, range.pair.from, at->elf_address, range.count);
        range.pair.from = at[1].elf_address;
        if (at->flow.kind == FLOW_JUMP)
            counts_bump(branches, at->elf_address, range.pair.from, range.count);
    }
    /* The ends of one that lay within a single instruction have crossed. */
    if (range.pair.from <= range.pair.to ||
        range.pair.from != at_edge(fitter, range.pair.to + 1, WENT_ON))
        counts_bump(ranges, range.pair.from, range.pair.to, range.count);
}

struct error *fit_kernel_counts(const struct code *code, struct counts *counts)
{
    SCOPED(fitter_free)
    struct fitter fitter = {code, .functions = TABLE_OF(struct decoded_function, elf_address)};
    TRY(elf_symbols_read(code->image, &fitter.symbols));
    vector_for_each (part, &counts->parts) {
        move_addresses(part, at_edge, &fitter);
        struct table ranges = TABLE_OF(struct pair_count, pair);
        table_for_each (const struct pair_count, range, &part->ranges)
            split_range(&fitter, *range, &ranges, &part->branches);
        table_free(&part->ranges);
        part->ranges = ranges;
    }
    return NULL;
}
