#include "machine/dead_flags.h"

struct flag_use {
    uint8_t reads;
    uint8_t writes;
    uint8_t replaces; /* surely, so that their old values are dead */
};

static struct flag_use flag_use(const struct uop *u)
{
    uint8_t if_asked = u->extra ? FLAG_ALL : 0;
    switch (u->op) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_LOGIC:
    case OP_TEST_BOTH:
    case OP_REAL_COMPARE:
    case OP_LINK:
    case OP_BRANCH_TO:
        return (struct flag_use){0, FLAG_ALL, FLAG_ALL};
    case OP_ADD_CARRY:
    case OP_SUBTRACT_BORROW:
        return (struct flag_use){FLAG_CARRY, FLAG_ALL, FLAG_ALL};
    case OP_MULTIPLY_HIGH:
        return (struct flag_use){0, if_asked, if_asked};
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_SHIFT_SIGNED: /* a count of 0 keeps the flags; only other counts have no result */
        return (struct flag_use){0, if_asked, u->dst == REG_SINK ? if_asked : 0};
    case OP_TEST_BIT: {
        uint8_t changed = FLAG_ALL & ~FLAG_ZERO & ~u->detail;
        return (struct flag_use){0, changed, changed};
    }
    case OP_FORGET_FLAGS:
        return (struct flag_use){0, u->detail, u->detail};
    case OP_FLAGS_UNLESS:
    case OP_COMPARE_IF:
        return (struct flag_use){FLAG_ALL, FLAG_ALL, 0};
    case OP_SELECT:
    case OP_BRANCH_IF:
    case OP_BRANCH:
    case OP_CONTINUE:
        return (struct flag_use){FLAG_ALL, 0, 0};
    default:
        return (struct flag_use){0};
    }
}

uint8_t flags_written(const struct uop *u)
{
    return flag_use(u).writes;
}

/* Turns an op whose flags are dead into its cheaper twin, if it has one. */
static void simplify(struct uop *u)
{
    if (u->op == OP_LOGIC && u->a == REG_ZERO && u->b == REG_ZERO && !u->imm) {
        u->op = OP_LINEAR;
    } else if (u->op == OP_LOGIC) {
        u->op = OP_BITWISE;
    } else if (u->op == OP_ADD || (u->op == OP_SUBTRACT && u->imm != INT32_MIN)) {
        u->scale = u->op == OP_ADD ? 1 : -1;
        u->imm *= u->scale;
        u->op = OP_LINEAR;
        u->extra = 0xff;
    }
}

void drop_dead_flags(uop_list *ops, size_t first)
{
    /* Backwards, packing the ops that stay towards the end. */
    struct uop *begin = ops->items + first, *end = ops->items + ops->count, *kept = end;
    uint8_t live = FLAG_ALL;
    for (struct uop *at = end; at-- > begin;) {
        struct uop u = *at;
        struct flag_use use = flag_use(&u);
        bool starts = at == begin || at[-1].offset != u.offset;
        bool is_dead = use.writes && !(use.writes & live) && u.op != OP_BRANCH_TO;
        live = (uint8_t)((live & ~use.replaces) | use.reads);
        if (is_dead && u.dst == REG_SINK)
            u = (struct uop){.op = OP_LINEAR, REG_SINK, REG_ZERO, REG_ZERO, u.offset};
        else if (is_dead)
            simplify(&u);
        bool is_last_left = starts && (kept == end || kept->offset != u.offset);
        if (!is_dead || u.dst != REG_SINK || is_last_left)
            *--kept = u;
        if (starts && u.op != OP_CONTINUE)
            kept->op |= OP_STARTS_INSTRUCTION;
    }
    memmove(begin, kept, (size_t)(end - kept) * sizeof *kept);
    ops->count -= (size_t)(kept - begin);
}
