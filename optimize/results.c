#include "optimize/results.h"

#include "base/number.h"
#include "base/output.h"
#include "base/text.h"
#include "optimize/bolt.h"

/* The caller frees it. */
static char *outcome_of(const struct search *search, const struct trial *trial)
{
    if (trial->failure)
        return string_format("dropped: %s", trial->failure->message);
    if (trial->race.rounds)
        return string_format("%.3f times as fast as %s (%.3f to %.3f in %zu rounds)",
                             trial->race.median, trial->rival->name, trial->race.low,
                             trial->race.high, trial->race.rounds);
    return string_copy(trial == search->baseline ? "the project's own build"
                                                 : "built for sampling");
}

static void print_verdict(FILE *stream, const struct search *search)
{
    const struct race_result *proof = &search->proof;
    const char *best = search->best->name;
    if (search->was_interrupted)
        fprintf(stream, "Interrupted. The best so far is '%s', and no gain is proven.\n", best);
    else if (!proof->rounds)
        fputs("No faster: no recipe beat the baseline.\n", stream);
    else
        fprintf(stream,
                "%s: '%s' is %.3f times as fast as the baseline (%.3f to %.3f with 95%% "
                "confidence, by CPU time in %zu fresh rounds).\n",
                is_surely_faster(proof) ? "Faster" : "No faster", best, proof->median, proof->low,
                proof->high, proof->rounds);
}

void results_print(FILE *stream, const struct search *search)
{
    int width = 0;
    vector_for_each (trial, &search->lab.trials)
        width = MAX(width, (int)strlen((*trial)->name));
    fprintf(stream, "%-6s  %-*s  %s\n", "LOG", width, "RECIPE", "OUTCOME");
    vector_for_each (trial, &search->lab.trials) {
        auto_free char *outcome = outcome_of(search, *trial);
        auto_free char *text = plain_text(outcome);
        fprintf(stream, "%-6s  %-*s  %s\n", basename((*trial)->log), width, (*trial)->name, text);
    }
    fputc('\n', stream);
    print_verdict(stream, search);
}

static json_t *race_to_json(const struct race_result *result)
{
    return result->rounds
               ? json_pack("{s:f,s:f,s:f,s:I}", "speedup", result->median, "low", result->low,
                           "high", result->high, "rounds", (json_int_t)result->rounds)
               : json_null();
}

void results_print_json(FILE *stream, const struct search *search)
{
    json_t *trials = json_array();
    vector_for_each (entry, &search->lab.trials) {
        const struct trial *trial = *entry;
        json_array_append_new(
            trials, json_pack("{s:s,s:o,s:o?,s:s?,s:o}", "recipe", trial->name, "log",
                              json_plain_text(trial->log), "dropped",
                              trial->failure ? json_plain_text(trial->failure->message) : NULL,
                              "against", trial->race.rounds ? trial->rival->name : NULL, "race",
                              race_to_json(&trial->race)));
    }
    json_auto_t *report =
        json_pack("{s:s,s:b,s:b,s:o,s:o}", "winner", search_winner(search)->name, "faster",
                  is_surely_faster(&search->proof), "interrupted", search->was_interrupted, "proof",
                  race_to_json(&search->proof), "trials", trials);
    json_write(stream, report);
}

static struct error *keep(const struct search *search, const char *path)
{
    auto_free char *copy = string_format("%s/%s", search->output_folder, basename(path));
    return copy_file(path, copy);
}

static void print_recipe(FILE *stream, const struct search *search)
{
    json_auto_t *json =
        recipe_to_json(&search_winner(search)->recipe, search->lab.toolchain.version);
    json_write(stream, json);
}

static struct error *write_text(const struct search *search, const char *name,
                                void (*print)(FILE *, const struct search *))
{
    auto_free char *path = string_format("%s/%s", search->output_folder, name);
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, path));
    print(output.stream, search);
    return output_commit(&output);
}

struct error *results_write(const struct search *search)
{
    const struct trial *winner = search_winner(search);
    const struct project *project = &search->lab.project;
    for (size_t i = 0; i < project->products.count; i++) {
        auto_free char *path = snapshot_path(project, &winner->snapshot, i);
        TRY(keep(search, path));
    }
    if (search->profile)
        TRY(keep(search, search->profile));
    auto_free char *bolt_profile = lab_bolt_profile(&search->lab);
    auto_free char *bolt_skips = path_beside(bolt_profile, BOLT_SKIPS);
    if (winner->recipe.post_link != POST_LINK_NONE) {
        TRY(keep(search, bolt_profile));
        TRY(keep(search, bolt_skips));
    }
    TRY(write_text(search, RECIPE_FILE, print_recipe));
    return write_text(search, TABLE_FILE, results_print);
}
