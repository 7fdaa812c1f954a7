/* What a profile tells of its program and of its samples. No format has a place for that, so a mark
 * is a function without counts, which survives merging. */
#pragma once

#include "profile/profile.h"

enum profile_mark {
    MARK_STRIPPED_NAMES, /* a function such as `foo.suffix` is in the profile as `foo` */
    MARK_COROUTINES,
    MARK_TRACES, /* these two hold the verdict: see profile/verdict.c */
    MARK_TIMER_SAMPLES,
};

/* Returns the position of its node. */
uint32_t profile_add_mark(struct profile *profile, enum profile_mark mark);
bool profile_has_mark(const struct profile *profile, enum profile_mark mark);

/* The same, with the position of its name. */
bool profile_find_mark(const struct profile *profile, enum profile_mark mark, uint32_t *name);

/* Lists of functions leave these out. */
bool name_is_mark(const char *name);

/* By its mark, or by a name that a profile from elsewhere would have. */
bool profile_has_coroutines(const struct profile *profile);
