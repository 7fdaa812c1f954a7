#include "loader/flow/guards.h"

#include "arch/arch.h"
#include "base/number.h"
#include "elf/got.h"

enum {
    MAX_INSTRUCTIONS_BACK = 2048, /* the address is often taken outside a loop */
    MAX_STEPS = 3,                /* of those that make it, such as a page, an offset and a copy */
    RESULT_REGISTER = 0,          /* of a call, in every instruction set */
};

/* A place among the micro-ops on one path from the function's entry, which is searched backwards.
 * Instructions are translated at their ELF addresses, so the bias is 0. */
struct path_point {
    uint32_t block, position; /* of the instruction */
    uint32_t ops_left, instructions_left;
};

struct search {
    struct guard_reader *reader;
    uop_list ops; /* of one instruction */
};

/* Returns the number of its ops. */
static uint32_t translate(struct search *search, uint32_t position)
{
    const struct graph *graph = search->reader->graph;
    uint64_t elf_address = graph->instructions.items[position].elf_address;
    struct cursor bytes = code_data(&graph->code, elf_address);
    if (search->ops.count && search->ops.items->offset == elf_address)
        return (uint32_t)search->ops.count;
    search->ops.count = 0;
    if (elf_address < INT32_MAX)
        arch_of(graph->code.binary->machine)
            ->translate(bytes.next, bytes.left, (uint32_t)elf_address, &search->ops);
    return (uint32_t)search->ops.count;
}

static bool step_back(struct search *search, struct path_point *at, struct uop *op)
{
    const struct block *blocks = search->reader->graph->vertices.items;
    if (!at->ops_left) {
        if (at->position == blocks[at->block].first) {
            at->block = blocks[at->block].predecessor;
            at->position = blocks[at->block].end;
        }
        if (at->block < GRAPH_FIRST_BLOCK || !at->instructions_left-- ||
            !(at->ops_left = translate(search, --at->position)))
            return false;
    }
    translate(search, at->position);
    *op = search->ops.items[--at->ops_left];
    return true;
}

static bool may_write(const struct uop *op, uint8_t reg)
{
    switch (op_of(op)) {
    case OP_STOP:
    case OP_REPEAT:
        return true;
    case OP_BRANCH:
    case OP_BRANCH_IF:
    case OP_BRANCH_TO:
    case OP_STORE:
        return false;
    case OP_LINK:
        return reg == RESULT_REGISTER;
    case OP_LOAD:
        return op->dst == reg || op->extra == reg + 1;
    case OP_DIVIDE:
        return op->dst == reg || op->a == reg;
    case OP_FILL:
        return op->dst <= reg && reg < op->dst + op->detail;
    default:
        return op->dst == reg;
    }
}

static bool read_got(struct guard_reader *reader, uint64_t *value)
{
    if (!reader->has_read_got)
        reader->got = elf_got_slots(reader->graph->code.image);
    reader->has_read_got = true;
    const struct got_slot *slot = table_find(&reader->got, value);
    *value = slot ? slot->symbol : 0;
    return slot;
}

/* Whether the register holds a constant there. */
static bool value_of(struct search *search, struct path_point at, uint8_t reg, unsigned steps,
                     uint64_t *value)
{
    *value = 0;
    if (reg == REG_ZERO || reg == REG_BIAS)
        return true;
    struct uop op;
    do {
        if (!steps || !step_back(search, &at, &op))
            return false;
    } while (!may_write(&op, reg));
    if (op.dst != reg)
        return false;
    if (op_of(&op) == OP_CONSTANT) {
        *value = op.constant;
        return true;
    }
    if ((op_of(&op) != OP_LINEAR && op_of(&op) != OP_LOAD) || op.b != REG_ZERO ||
        !value_of(search, at, op.a, steps - 1, value))
        return false;
    *value += (uint64_t)op.imm;
    return op_of(&op) == OP_LINEAR || read_got(search->reader, value);
}

static bool sets_flags(const struct uop *op)
{
    return op_of(op) != OP_LINEAR && op_of(op) != OP_LOAD && op_of(op) != OP_STORE &&
           op_of(op) != OP_CONSTANT;
}

void guard_reader_free(struct guard_reader *reader)
{
    table_free(&reader->got);
}

/* In every instruction set, the condition for "not equal" is odd and that for "equal" is even. */
static struct guard search_block(struct search *search, uint32_t block)
{
    const struct graph *graph = search->reader->graph;
    struct path_point at = {block, graph->vertices.items[block].end, 0, MAX_INSTRUCTIONS_BACK};
    struct uop branch, compare;
    if (!step_back(search, &at, &branch) || op_of(&branch) != OP_BRANCH_IF ||
        branch.dst >= IF_ANY_BIT)
        return (struct guard){0};
    do {
        if (!step_back(search, &at, &compare))
            return (struct guard){0};
    } while (!sets_flags(&compare));
    if (op_of(&compare) != OP_SUBTRACT || compare.slack)
        return (struct guard){0};
    uint64_t left, right;
    bool knows_left = value_of(search, at, compare.a, MAX_STEPS, &left);
    if (knows_left == value_of(search, at, compare.b, MAX_STEPS, &right))
        return (struct guard){0};
    uint64_t runs = graph_last(graph, block)->count, taken = MIN(runs, graph_taken(graph, block));
    return (struct guard){knows_left ? left - (uint64_t)compare.imm : right + (uint64_t)compare.imm,
                          branch.dst & 1 ? runs - taken : taken};
}

struct guard guard_of(struct guard_reader *reader, uint32_t block)
{
    struct search search = {reader};
    struct guard guard = search_block(&search, block);
    vector_free(&search.ops);
    return guard;
}
