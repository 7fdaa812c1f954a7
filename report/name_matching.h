/* Finds names from elsewhere in a profile, which may lack their suffixes or hold only their MD5
 * hashes. */
#pragma once

#include "profile/tree.h"

#define NO_NAME UINT32_MAX

/* The number of the profile's name for `name`, or NO_NAME. */
uint32_t find_profile_name(const struct profile *profile, const char *name);

/* The same, but the profile may lack only the suffixes that a compiler adds. */
uint32_t find_profile_source_name(const struct profile *profile, const char *name);

/* By position in the tree's names: their numbers in its profile. The caller frees them. */
uint32_t *tree_name_numbers(const struct tree *tree);

uint64_t profile_name_guid(const struct profile *profile, uint32_t number);

/* Replaces each hash by the name that it stands for, if `names` has that at its number. Numbers
 * stay as they are. Hashes that are left count as plain names from then on. */
void restore_hashed_names(struct profile *profile, const char *const *names);

/* The same, with whichever strings of the pool fit. */
void restore_hashed_names_from(struct profile *profile, const struct string_pool *candidates);

/* Gives both profiles the names of both, under the same numbers. Hashes are restored if only one
 * has them. */
void share_names(struct profile *first, struct profile *second);
