/* Options that make some programs faster and others slower, so that only timing can choose. None of
 * them changes what a correct program does. */
#pragma once

#include "toolchain/toolchain.h"

/* The likeliest to gain comes first. */
enum variant {
    VARIANT_LLD, /* only in stored recipes: the flags for LTO choose lld themselves */
    VARIANT_GCC_LTO,
    VARIANT_MERGING, /* has no flag: it leaves out those that keep lines apart */
    VARIANT_O3,
    VARIANT_ONE_UNIT,
    VARIANT_ACCURATE,
    VARIANT_SPLITTING,
    VARIANT_HUGE_ALIGNMENT,
    VARIANT_COUNT,
};

typedef unsigned variant_set;

static inline bool has_variant(variant_set set, enum variant variant)
{
    return set >> variant & 1;
}

static inline variant_set with_variant(variant_set set, enum variant variant)
{
    return set | 1U << variant;
}

const char *variant_name(enum variant variant);

/* VARIANT_COUNT if there is none. */
enum variant variant_named(const char *name);

bool variant_suits(enum variant variant, const struct compiler *compiler);

/* These two append to the array `flags`. */
void add_variant_flags(const struct compiler *compiler, variant_set set, json_t *flags);

/* For a binary that BOLT is to rearrange. */
void add_relocation_flags(const struct compiler *compiler, json_t *flags);
