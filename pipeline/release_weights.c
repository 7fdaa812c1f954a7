#include "pipeline/release_weights.h"

#include "base/number.h"
#include "counts/counts.h"

/* How much a release weighs beside the next newer one. */
#define OLDER_WEIGHT 0.25

/* Compilers hold branch weights in 32 bits, and a week of a large fleet would fill them. This
 * leaves room for the factors of unrolled loops. */
#define MAX_SAMPLES 0x1p28

static double samples_of(const struct release_weight *release)
{
    return (double)MAX(release->samples, 1);
}

static bool has_good_traces(const struct release_weight *releases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (releases[i].has_branches && releases[i].samples >= AMPLE_SAMPLES / 100)
            return true;
    return false;
}

static double age_weight(const struct release_weight *releases, size_t position)
{
    double weight = 1;
    for (size_t i = 0; i < position; i++)
        weight *= releases[i].machine == releases[position].machine ? OLDER_WEIGHT : 1;
    return weight;
}

/* The releases share the samples that they have together, so counts keep their size. */
void weigh_releases(struct release_weight *releases, size_t count)
{
    double all_weight = 0, all_samples = 0;
    bool needs_branches = has_good_traces(releases, count);
    for (size_t i = 0; i < count; i++) {
        releases[i].share = 0;
        if (needs_branches && !releases[i].has_branches)
            continue;
        all_weight += releases[i].share =
            age_weight(releases, i) * MIN(samples_of(&releases[i]), (double)AMPLE_SAMPLES);
        all_samples += samples_of(&releases[i]);
    }
    for (struct release_weight *release = releases; release < releases + count; release++) {
        release->share /= all_weight;
        release->factor = release->share * MIN(all_samples, MAX_SAMPLES) / samples_of(release);
    }
}
