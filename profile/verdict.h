/* Whether a profile is of enough samples. Its own counts mostly tell. Where repair or weights hide
 * the verdict on the sampled counts, that goes into the profile as a mark. */
#pragma once

#include "counts/steadiness.h"
#include "profile/profile.h"

struct verdict {
    unsigned time_factor; /* how many times as long to sample; 1 if there are enough samples */
    bool is_from_timer;
};

struct verdict verdict_of(struct steadiness steadiness);

/* Makes verdict_of_profile give the verdict on the samples that the profile was made of. */
void profile_add_verdict(struct profile *profile, struct steadiness steadiness, bool is_from_timer);

struct verdict verdict_of_profile(const struct profile *profile);

static inline bool verdict_is_enough(struct verdict verdict)
{
    return verdict.time_factor == 1;
}

/* "enough", or what to do. The caller frees it. */
char *verdict_text(struct verdict verdict);
