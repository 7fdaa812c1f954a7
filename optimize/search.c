#include "optimize/search.h"

#include <errno.h>

#include "base/clock.h"
#include "base/number.h"
#include "optimize/bolt.h"

enum {
    LEAST_TRIAL_ROUNDS = 3,
    MOST_TRIAL_ROUNDS = 9,
    LEAST_PROOF_ROUNDS = 9, /* so that one disturbed round cannot spoil it */
    MOST_PROOF_ROUNDS = 31,
    TRIALS_IN_PLAN = 10,
    SLOWNESS_OF_A_HANG = 10,
};

#define LEAST_TIMEOUT_NS (10 * SECOND)

/* A recipe with a further option must gain this much to be worth it. */
#define LEAST_GAIN 1.005

void search_free(struct search *search)
{
    lab_close(&search->lab);
    free(search->profile);
}

/* Time */

static uint64_t time_left_ns(const struct search *search)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    return search->deadline_ns - MIN(search->deadline_ns, now_ns);
}

static size_t rounds_within(const struct search *search, uint64_t time_ns, size_t least,
                            size_t most)
{
    return MAX(least, MIN(most, time_ns / MAX(2 * search->run_ns, 1)));
}

/* Half of the time is planned for the trials' races, and a fifth for the proof. */
static size_t trial_rounds(const struct search *search)
{
    return rounds_within(search, search->time_ns / 2 / TRIALS_IN_PLAN, LEAST_TRIAL_ROUNDS,
                         MOST_TRIAL_ROUNDS);
}

static size_t proof_rounds(const struct search *search, uint64_t time_ns)
{
    return rounds_within(search, time_ns, LEAST_PROOF_ROUNDS, MOST_PROOF_ROUNDS);
}

/* What a trial's build and check may take; 0 if another trial would not fit. */
static uint64_t time_for_a_build_ns(const struct search *search, const struct recipe *recipe)
{
    enum { RACES_OF_BOLT = 2 };
    uint64_t races = 1 + (search->awaits_bolt ? RACES_OF_BOLT : 0);
    uint64_t rounds = races * trial_rounds(search) + proof_rounds(search, search->time_ns / 5);
    uint64_t reserved_ns =
        2 * rounds * search->run_ns + (search->awaits_bolt ? search->build_ns : 0);
    uint64_t needed_ns = recipe->post_link == POST_LINK_BOLT_HUGE ? 0 : search->build_ns;
    uint64_t left_ns = time_left_ns(search);
    return left_ns > reserved_ns + needed_ns ? left_ns - reserved_ns : 0;
}

/* Step 1: the baseline, and its compiler. */

static struct error *with_log(struct error *error, const struct trial *trial)
{
    return error && !error->cure && error->code != EINTR
               ? error_cure(error, "Its output is in %s.", trial->log)
               : error;
}

static struct error *find_toolchain(struct lab *lab)
{
    const char *path = lab->project.products.items[0];
    SCOPED(elf_file_free_guard) struct elf_file *binary = NULL;
    SCOPED(symbolizer_free_guard) struct symbolizer *symbolizer = NULL;
    TRY(elf_file_open(path, &binary));
    TRY(symbolizer_open(binary, (struct symbolizer_options){.symbols_are_enough = true},
                        &symbolizer));
    lab->toolchain = toolchain_of_binary(symbolizer);
    return lab->toolchain.compiler ? NULL
                                   : error_cure(error_new("%s does not tell its compiler", path),
                                                "Name it with --compiler.");
}

static struct error *make_baseline(struct search *search)
{
    struct lab *lab = &search->lab;
    struct trial *baseline = trial_new(lab, (struct recipe){0});
    struct run_times times = {0};
    lab_say(lab, "building the baseline");
    TRY(with_log(trial_build(lab, baseline, 0), baseline));
    if (!lab->toolchain.compiler)
        TRY(find_toolchain(lab));
    TRY(with_log(error_prefix(trial_check(lab, baseline, 0, &times), "the baseline"), baseline));
    search->run_ns = times.wall_ns;
    lab->workload.timeout_ns = SLOWNESS_OF_A_HANG * times.wall_ns + LEAST_TIMEOUT_NS;
    search->baseline = search->best = baseline;
    return NULL;
}

/* Step 2: the profile. */

static struct error *no_effect(const struct search *search, struct error *evidence)
{
    const char *variable = search->lab.toolchain.compiler->variables[0];
    return error_cure(error_prefix(evidence, "the flags had no effect on the build"),
                      "Make it compile everything anew with $%s, and not strip the binary. For a "
                      "Makefile that sets its own, try --build 'make clean all %s=\"$%s\"'.",
                      variable, variable, variable);
}

static struct recipe plain_recipe(const struct search *search)
{
    const struct compiler *compiler = search->lab.toolchain.compiler;
    return (struct recipe){compiler, search->profile, needs_level(compiler)};
}

static struct error *check_profilable(const struct search *search)
{
    SCOPED(elf_file_free_guard) struct elf_file *binary = NULL;
    TRY(elf_file_open(search->lab.project.products.items[0], &binary));
    struct error *error = check_binary(&(struct pipeline_options){0}, binary, NULL);
    return error && error->code == ENODATA ? no_effect(search, error) : error;
}

static struct error *make_profile(struct search *search)
{
    struct lab *lab = &search->lab;
    auto_free char *path = string_format("%s/" PROFILE_FILE, lab->work_folder);
    if (search->given_profile) {
        TRY(copy_file(search->given_profile, path));
    } else {
        struct trial *trial = trial_new(lab, plain_recipe(search));
        lab_say(lab, "building to be profiled");
        TRY(with_log(trial_build(lab, trial, 0), trial));
        TRY(check_profilable(search));
        lab_say(lab, "sampling %s", lab->workload.command[0]);
        TRY(with_log(trial_sample(lab, trial, NULL, path), trial));
    }
    search->profile = TAKE(path);
    return NULL;
}

/* Step 3: the recipes. Each adds one thing to the best so far, and races it. */

static const struct trial *earlier_twin(const struct lab *lab, const struct trial *trial)
{
    vector_for_each (earlier, &lab->trials)
        if (*earlier != trial && trial->snapshot.code_hash &&
            (*earlier)->snapshot.code_hash == trial->snapshot.code_hash)
            return *earlier;
    return NULL;
}

static struct error *build_and_race(struct search *search, struct trial *trial, uint64_t timeout_ns)
{
    struct lab *lab = &search->lab;
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    TRY(trial_build(lab, trial, timeout_ns));
    const struct trial *twin = earlier_twin(lab, trial);
    if (twin) {
        struct error *error = error_new("the same code as '%s'", twin->name);
        error->code = EEXIST;
        return error;
    }
    TRY(trial_check(lab, trial, timeout_ns, NULL));
    trial->build_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;
    trial->rival = search->best;
    return race(&lab->workload, &trial->snapshot, &trial->rival->snapshot, trial_rounds(search),
                &trial->race);
}

/* Fails only on Ctrl-C. `tried` is left NULL if there was no time. The first recipe is always
 * tried. */
static struct error *try_recipe(struct search *search, struct recipe recipe, bool is_first,
                                const struct trial **tried)
{
    struct lab *lab = &search->lab;
    uint64_t timeout_ns = is_first ? 0 : time_for_a_build_ns(search, &recipe);
    *tried = NULL;
    if (!is_first && !timeout_ns)
        return NULL;
    struct trial *trial = trial_new(lab, recipe);
    *tried = trial;
    lab_say(lab, "trying %s", trial->name);
    trial->failure = build_and_race(search, trial, timeout_ns);
    if (trial->failure && trial->failure->code == EINTR)
        return error_system(EINTR, "%s", trial->name);
    if (trial->failure)
        lab_say(lab, "  dropped: %s", trial->failure->message);
    else
        lab_say(lab, "  %.3f times as fast as %s", trial->race.median, trial->rival->name);
    if (!trial->failure && trial->race.median >= LEAST_GAIN)
        search->best = trial;
    if (!trial->failure && !recipe.post_link && (!search->build_ns || search->best == trial))
        search->build_ns = trial->build_ns;
    return NULL;
}

/* Where nothing has beaten the baseline yet, a further option may still do so. */
static struct recipe best_recipe(const struct search *search)
{
    return search->best == search->baseline ? plain_recipe(search) : search->best->recipe;
}

static struct error *try_lto(struct search *search)
{
    struct recipe recipe = best_recipe(search);
    const struct trial *tried = NULL;
    recipe.lto = true;
    return try_recipe(search, recipe, false, &tried);
}

static struct error *try_variant(struct search *search, enum variant variant)
{
    struct recipe recipe = best_recipe(search);
    const struct trial *tried = NULL;
    recipe.variants = with_variant(recipe.variants, variant);
    return variant_suits(variant, recipe.compiler) ? try_recipe(search, recipe, false, &tried)
                                                   : NULL;
}

/* BOLT takes what the linker of C makes, and Go has a linker of its own. */
static bool can_use_bolt(const struct compiler *compiler)
{
    auto_free char *bolt = find_bolt();
    return bolt && variant_suits(VARIANT_HUGE_ALIGNMENT, compiler);
}

static struct error *try_bolt(struct search *search)
{
    struct recipe recipe = best_recipe(search);
    const struct trial *tried = NULL;
    search->awaits_bolt = false;
    recipe.post_link = POST_LINK_BOLT;
    TRY(try_recipe(search, recipe, false, &tried));
    auto_free char *profile = lab_bolt_profile(&search->lab);
    if (!tried || tried->failure || bolt_has_skips(profile))
        return NULL;
    recipe.post_link = POST_LINK_BOLT_HUGE;
    return try_recipe(search, recipe, false, &tried);
}

static struct error *try_recipes(struct search *search)
{
    const struct trial *first = NULL;
    struct recipe recipe = plain_recipe(search);
    json_auto_t *flags = json_array();
    TRY(error_prefix(recipe_flags(&recipe, search->lab.toolchain.version, flags), "%s",
                     search->given_profile ?: "the profile"));
    TRY(try_recipe(search, recipe, true, &first));
    /* A small program's code may stay the same, but then the flags still show in its debug info. */
    const struct snapshot *baseline = &search->baseline->snapshot;
    if (first->snapshot.code_hash == baseline->code_hash &&
        first->snapshot.debug_hash == baseline->debug_hash)
        return no_effect(search, error_new("the profile left the binary as it was"));
    if (recipe.compiler->add_lto_flags)
        TRY(try_lto(search));
    TRY(try_variant(search, VARIANT_GCC_LTO));
    search->awaits_bolt = can_use_bolt(recipe.compiler);
    for (enum variant variant = VARIANT_MERGING; variant < VARIANT_HUGE_ALIGNMENT; variant++)
        TRY(try_variant(search, variant));
    if (search->awaits_bolt)
        TRY(try_bolt(search));
    return search->best->recipe.post_link ? NULL : try_variant(search, VARIANT_HUGE_ALIGNMENT);
}

/* Step 4: the proof. The best has won its races partly by luck, so those times are not used. */

static struct error *prove(struct search *search)
{
    if (search->best == search->baseline)
        return NULL;
    size_t rounds = proof_rounds(search, time_left_ns(search));
    lab_say(&search->lab, "timing %s against the baseline afresh, in %zu rounds",
            search->best->name, rounds);
    return race(&search->lab.workload, &search->best->snapshot, &search->baseline->snapshot, rounds,
                &search->proof);
}

static struct error *run_steps(struct search *search)
{
    TRY(make_baseline(search));
    TRY(make_profile(search));
    TRY(try_recipes(search));
    return prove(search);
}

struct error *search_run(struct search *search)
{
    struct lab *lab = &search->lab;
    search->deadline_ns = saturating_add(clock_ns(CLOCK_MONOTONIC), search->time_ns);
    lab->workload.project = &lab->project;
    runner_start();
    TRY(lab_open(lab, search->output_folder));
    auto_error struct error *error = run_steps(search);
    if (!search->baseline)
        return TAKE(error);
    TRY(project_install(&lab->project, &search->baseline->snapshot));
    search->was_interrupted = error && error->code == EINTR;
    return search->was_interrupted ? NULL : TAKE(error);
}

const struct trial *search_winner(const struct search *search)
{
    return search->was_interrupted || is_surely_faster(&search->proof) ? search->best
                                                                       : search->baseline;
}
