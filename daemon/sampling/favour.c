#include "daemon/sampling/favour.h"

#include "base/clock.h"

#define REVIEW_NS (5 * SECOND)

/* A build that has not run for this long starts from nothing. */
#define FORGET_NS (3600 * SECOND)

/* A program lacks samples if it spends this share of its time in builds that do. */
#define LEAST_LACKING_SHARE 0.1

/* A tick that is passed over still costs its interrupt. That is not worth paying for programs with
 * less than this share of the time, of which any host has a few. */
#define LEAST_FAVOURED_SHARE 0.02

enum { MAX_BUILDS = 4096 };

struct build {
    struct build_id id;
    uint64_t samples, seen_ns;
};

struct program {
    struct program_key key;
    uint64_t cpu_ns, lacking_ns; /* in files, and in those of them that lack samples */
};

struct favour favour_new(uint64_t now_ns)
{
    return (struct favour){TABLE_OF(struct build, id), TABLE_OF(struct program, key), now_ns};
}

void favour_free(struct favour *favour)
{
    table_free(&favour->builds);
    table_free(&favour->programs);
}

/* NULL if the key is new and the table has its `most` entries. */
static void *entry_within(struct table *table, const void *key, size_t most)
{
    return table->count < most ? table_insert(table, key, NULL) : table_find(table, key);
}

void favour_add(struct favour *favour, const struct drained_counts *drained)
{
    if (!drained->file)
        return;
    struct build *build = entry_within(&favour->builds, &drained->counts->build_id, MAX_BUILDS);
    if (build)
        build->seen_ns = favour->reviewed_ns;
    if (build && build->samples < AMPLE_SAMPLES)
        vector_for_each (part, &drained->counts->parts)
            table_for_each (const struct pair_count, range, &part->ranges)
                build->samples += range->count;
    struct program *program =
        entry_within(&favour->programs, &drained->owner->program, PROGRAM_SET_SIZE);
    if (!program)
        return;
    uint64_t cpu_ns = counts_cpu_ns(drained->counts);
    program->cpu_ns += cpu_ns;
    program->lacking_ns += build && build->samples >= AMPLE_SAMPLES ? 0 : cpu_ns;
}

static bool lacks_samples(const struct program *program)
{
    return (double)program->lacking_ns >= LEAST_LACKING_SHARE * (double)program->cpu_ns;
}

static void forget_builds(struct table *builds, uint64_t now_ns)
{
    for (size_t i = builds->count; i--;) {
        struct build *build = (struct build *)builds->entries + i;
        if (now_ns - build->seen_ns > FORGET_NS)
            table_remove(builds, build);
    }
}

bool favour_review(struct favour *favour, uint64_t now_ns, program_list *well_sampled)
{
    if (now_ns - favour->reviewed_ns < REVIEW_NS)
        return false;
    double all_ns = 0, lacking_ns = 0;
    table_for_each (const struct program, program, &favour->programs) {
        all_ns += (double)program->cpu_ns;
        lacking_ns += lacks_samples(program) ? (double)program->cpu_ns : 0;
    }
    table_for_each (const struct program, program, &favour->programs)
        if (lacking_ns >= LEAST_FAVOURED_SHARE * all_ns && !lacks_samples(program))
            vector_push(well_sampled, program->key);
    table_free(&favour->programs);
    forget_builds(&favour->builds, now_ns);
    favour->reviewed_ns = now_ns;
    return true;
}
