#include "loader/stubs.h"

#include "base/prefix.h"
#include "base/search.h"

enum { LONGEST_CHAIN = 3 }; /* a veneer may lead to another, and that to the PLT */

/* A function that only makes a tail call can look just like a stub, so its symbol has to tell. The
 * entries of the PLT have none. */
static bool is_linkers(const struct elf_symbols *symbols, uint64_t elf_address)
{
    const struct elf_symbol *symbol = elf_symbols_before(symbols, elf_address, NULL);
    if (!symbol ||
        (symbol->elf_address != elf_address && elf_address - symbol->elf_address >= symbol->size))
        return symbols->has_locals;
    const char *last_word = strrchr(symbol->name, '_');
    return starts_with(symbol->name, "__AArch64") ||
           (!strncmp(symbol->name, "__", 2) && !strcmp(last_word, "_veneer"));
}

/* The busiest branch out of the stub at the address, or NULL. Lazy binding takes another, once. */
static const struct pair_count *way_out(const struct code *code, const struct elf_symbols *symbols,
                                        const struct pair_list *branches, uint64_t elf_address)
{
    uint64_t exit = code_stub_exit(code, elf_address);
    if (!exit || !is_linkers(symbols, elf_address))
        return NULL;
    const struct pair_count *busiest = NULL;
    for (size_t i = first_from(branches->items, branches->count, pair.from, exit);
         i < branches->count && branches->items[i].pair.from == exit; i++)
        if (!busiest || branches->items[i].count > busiest->count)
            busiest = &branches->items[i];
    return busiest && busiest->pair.to != COUNTS_OUTSIDE ? busiest : NULL;
}

struct passage {
    uint64_t target;
    uint64_t exits[LONGEST_CHAIN]; /* of the stubs on the way; 0 after the last */
};

static struct passage follow(const struct code *code, const struct elf_symbols *symbols,
                             const struct pair_list *branches, uint64_t target)
{
    struct passage passage = {target};
    const struct pair_count *way;
    for (size_t i = 0;
         i < LONGEST_CHAIN && (way = way_out(code, symbols, branches, passage.target)); i++) {
        passage.exits[i] = way->pair.from;
        passage.target = way->pair.to;
    }
    return passage;
}

/* Those that start, or else those that end, at one of the exits. */
static void drop_pairs(struct pair_list *pairs, const struct table *exits, bool by_end)
{
    size_t kept = 0;
    vector_for_each (entry, pairs)
        if (!table_find(exits, by_end ? &entry->pair.to : &entry->pair.from))
            pairs->items[kept++] = *entry;
    pairs->count = kept;
}

/* The stubs' own counts go, so that no call is counted twice. */
void pass_over_stubs(const struct code *code, const struct elf_symbols *symbols,
                     struct flat_counts *flat)
{
    SCOPED(table_free) struct table branches = TABLE_OF(struct pair_count, pair);
    SCOPED(table_free) struct table exits = {.key_size = 8, .entry_size = 8};
    SCOPED(table_free) struct table contexts = TABLE_OF(struct context_count, step);
    vector_for_each (branch, &flat->branches) {
        struct passage passage = follow(code, symbols, &flat->branches, branch->pair.to);
        counts_bump(&branches, branch->pair.from, passage.target, branch->count);
        for (size_t i = 0; i < LONGEST_CHAIN && passage.exits[i]; i++)
            table_insert(&exits, &passage.exits[i], NULL);
    }
    if (!exits.count)
        return;
    vector_for_each (context, &flat->contexts) {
        context->step.target = follow(code, symbols, &flat->branches, context->step.target).target;
        counts_bump_context(&contexts, context->step, context->count);
    }
    free(flat->contexts.items);
    flat->contexts = (struct context_list){counts_sorted_contexts(&contexts), contexts.count};
    free(flat->branches.items);
    flat->branches = (struct pair_list){counts_sorted(&branches), branches.count};
    drop_pairs(&flat->branches, &exits, false);
    drop_pairs(&flat->ranges, &exits, true);
}
