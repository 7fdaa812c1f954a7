/* A profile by source function: the counts of each, added over all the places where it was inlined.
 * An inlinee becomes a call. So a digest is much the same however a build inlined. */
#pragma once

#include "profile/tree.h"

struct digest_line {
    struct location location;
    uint64_t count;
};

struct digest_call {
    struct location location;
    uint32_t callee;
    bool is_flat; /* some of them were listed as a call target, and not as an inlinee */
    uint64_t count;
};

struct digest_function {
    const char *name;
    uint64_t own;   /* samples in its own lines */
    uint64_t total; /* and in its inlinees */
    uint64_t entries, checksum;
    bool has_profile;  /* else it is only a call target */
    bool stands_alone; /* not all of its copies are inlined */
    bool is_sizeable;  /* it has too many lines that ran to vanish when it is inlined */
    VECTOR(struct digest_line) lines; /* by location */
    VECTOR(struct digest_call) calls; /* by location, then callee */
};

struct digest {
    /* By the number of their name in the profile. */
    VECTOR(struct digest_function) functions;
    VECTOR(const struct digest_function *) hottest; /* those with a profile, by falling `own` */
    uint32_t *number_of;                            /* by position in the tree's names */
    uint64_t samples;                               /* the sum of `own` */
};

/* The tree's profile must outlive the digest. */
struct digest digest_of(const struct tree *tree);
void digest_free(struct digest *digest);

static inline uint32_t digest_number(const struct digest *digest,
                                     const struct digest_function *function)
{
    return (uint32_t)(function - digest->functions.items);
}

/* By location, then callee. */
int compare_digest_calls(const void *left, const void *right);

/* How many calls, from `first` on, have its location. */
size_t calls_at_site(const struct digest_function *function, const struct digest_call *first);

/* 0 if `whole` is. */
static inline double fraction(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* As `3` or `3.1`. */
struct location_text {
    char text[sizeof "4294967295.4294967295"];
};
struct location_text location_text(struct location location);

/* As `main+3.1`, so that no one takes the offset for a line, or as `main#3` for a probe. The caller
 * frees it. */
char *location_title(const char *function, struct location location, bool is_probe);
