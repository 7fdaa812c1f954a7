/* All that the interpreter asks of an instruction set. It is compiled for one at a time, and its
 * includer also includes that one's arch_ functions. They are inlined, so they cost a tick nothing.
 */
#pragma once

#include "machine/uop.h"

struct conventions {
    bool carry_is_borrow; /* after a subtraction; else the carry is set when nothing was borrowed */
    uint8_t stack_pointer;
    bool calls_push; /* their return address; else they leave it in the link register */
    uint8_t link_register;
    uint8_t first_argument, second_argument, result; /* the registers of a function's integers */
    uint64_t preserved;    /* by a called function: one bit for each of the first 64 registers */
    bool ignores_top_byte; /* of the address of a load or store */
    bool writes_back;      /* `adjust` moves an access's register a; else the stack pointer */
    bool has_pairs;
    bool branches_on_bits; /* of a register, which leaves the flags alone */
    bool has_extra_ops;
    uint8_t
        signature_bits; /* the register that tells which bits of a pointer can be signed, or 0 */
};

INLINE struct conventions arch_conventions(void);

/* For each flag, the 32 values of the flags in which it is set. */
#define WITH_CARRY 0xaaaaaaaaU
#define WITH_ZERO 0xccccccccU
#define WITH_SIGN 0xf0f0f0f0U
#define WITH_OVERFLOW 0xff00ff00U
#define WITH_OWN 0xffff0000U

struct condition {
    uint32_t holds; /* one bit for each value of the flags */
    uint32_t reads;
};

/* In a table of conditions: one, and its opposite after it. */
#define CONDITION_PAIR(number, holds, reads)                                                       \
    [number] = {holds, reads}, [(number) + 1] = {~(holds), reads}

/* The condition that ops give this number. */
INLINE const struct condition *arch_condition(uint8_t number);

/* The flags after comparing two reals. `order` is REAL_LESS or one of its kin. */
INLINE uint32_t arch_real_flags(uint32_t order);

enum { FETCH_BYTES = 16, MAX_TRANSLATION_OPS = 16 };

/* One instruction, and the ops that a tick makes of it. */
struct translation {
    uint64_t code[FETCH_BYTES / 8]; /* no instruction is as long as this */
    uint32_t file_offset;
    bool in_kernel;
    uint8_t count;
    bool is_rough; /* its result is only marked unknown, where user space may do better */
    struct uop ops[MAX_TRANSLATION_OPS];
};

/* A decoder keeps its state after the translation, since the stack is too small for it. */
union translation_room {
    struct translation translation;
    uint64_t words[48];
};

/* From `code`, `file_offset` and `in_kernel`, fills in the rest of the translation. Returns the
 * instruction's length, or 0 if it is not one of the common ones that a tick can translate. */
INLINE uint32_t arch_translate_common(union translation_room *room);
