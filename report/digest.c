#include "report/digest.h"

#include "base/number.h"
#include "profile/marks.h"
#include "promote/sites.h"
#include "report/name_matching.h"
#include "symbolmap/demangle.h"

enum { SIZEABLE_LINES = 4 };

struct walk {
    struct digest *digest;
    uint32_t *open_copies; /* by function: how many of the nodes above are its own */
};

/* A line that both makes a call and has it inlined counts once. */
static void add_inlined_calls(struct digest *digest, struct digest_function *function,
                              const struct tree_node *node)
{
    const struct tree_line *line = node->lines.items, *lines_end = line + node->lines.count;
    const struct tree_node *inlinee = node->inlinees.items, *end = inlinee + node->inlinees.count;
    while (inlinee < end) {
        struct location site = inlinee->site;
        uint64_t sum = 0;
        for (; inlinee < end && !compare_locations(inlinee->site, site); inlinee++) {
            uint64_t calls = entry_estimate(inlinee);
            uint32_t number = digest->number_of[inlinee->name];
            struct digest_function *callee = &digest->functions.items[number];
            callee->entries = saturating_add(callee->entries, calls);
            vector_push(&function->calls, {site, number, false, calls});
            sum = saturating_add(sum, calls);
        }
        while (line < lines_end && compare_locations(line->location, site) < 0)
            line++;
        if (line < lines_end && !compare_locations(line->location, site))
            sum -= MIN(sum, line->count);
        vector_push(&function->lines, {site, sum});
    }
}

static void add_node(struct walk *walk, const struct tree_node *node)
{
    struct digest *digest = walk->digest;
    uint32_t number = digest->number_of[node->name];
    struct digest_function *function = &digest->functions.items[number];
    function->has_profile = !name_is_mark(function->name);
    function->checksum = MAX(function->checksum, node->checksum);
    function->entries = saturating_add(function->entries, node->head);
    vector_reserve(&function->lines, node->lines.count + node->inlinees.count);
    vector_for_each (line, &node->lines) {
        vector_push(&function->lines, {line->location, line->count});
        vector_for_each (target, &line->targets)
            vector_push(&function->calls,
                        {line->location, digest->number_of[target->name], true, target->count});
    }
    add_inlined_calls(digest, function, node);

    if (!walk->open_copies[number]++)
        function->total = saturating_add(function->total, node->total);
    uint64_t own = node->total;
    vector_for_each (inlinee, &node->inlinees) {
        own -= MIN(own, inlinee->total);
        add_node(walk, inlinee);
    }
    walk->open_copies[number]--;
    function->own = saturating_add(function->own, own);
    digest->samples = saturating_add(digest->samples, own);
}

static int compare_lines(const void *left, const void *right)
{
    const struct digest_line *a = left, *b = right;
    return compare_locations(a->location, b->location);
}

int compare_digest_calls(const void *left, const void *right)
{
    const struct digest_call *a = left, *b = right;
    int order = compare_locations(a->location, b->location);
    return order ? order : ORDER(a->callee, b->callee);
}

static void join_lines(struct digest_line *sum, const struct digest_line *more)
{
    sum->count = saturating_add(sum->count, more->count);
}

static void join_calls(struct digest_call *sum, const struct digest_call *more)
{
    sum->count = saturating_add(sum->count, more->count);
    sum->is_flat |= more->is_flat;
}

static void add_up(struct digest_function *function)
{
    vector_sort_and_join(&function->calls, compare_digest_calls, join_calls);
    vector_sort_and_join(&function->lines, compare_lines, join_lines);
    size_t ran = 0;
    vector_for_each (line, &function->lines)
        ran += line->count > 0;
    function->is_sizeable = ran >= SIZEABLE_LINES;
}

static int compare_heat(const void *left, const void *right)
{
    const struct digest_function *const *a = left, *const *b = right;
    int order = ORDER((*b)->own, (*a)->own);
    return order ? order : strcmp((*a)->name, (*b)->name);
}

struct digest digest_of(const struct tree *tree)
{
    const struct string_pool *names = &tree->profile->names;
    struct digest digest = {.number_of = tree_name_numbers(tree)};
    vector_reserve(&digest.functions, names->strings.count);
    table_for_each (const struct pooled_string, name, &names->strings)
        vector_push(&digest.functions, {name->text});

    auto_free uint32_t *open_copies = memory_new(names->strings.count + 1, sizeof *open_copies);
    vector_for_each (node, &tree->functions) {
        digest.functions.items[digest.number_of[node->name]].stands_alone = node->lines.count;
        add_node(&(struct walk){&digest, open_copies}, node);
    }
    vector_for_each (function, &digest.functions) {
        add_up(function);
        if (function->has_profile)
            vector_push(&digest.hottest, function);
    }
    vector_sort(&digest.hottest, compare_heat);
    return digest;
}

void digest_free(struct digest *digest)
{
    vector_for_each (function, &digest->functions) {
        vector_free(&function->lines);
        vector_free(&function->calls);
    }
    vector_free(&digest->functions);
    vector_free(&digest->hottest);
    free(digest->number_of);
}

size_t calls_at_site(const struct digest_function *function, const struct digest_call *first)
{
    const struct digest_call *call = first, *end = function->calls.items + function->calls.count;
    while (call < end && !compare_locations(call->location, first->location))
        call++;
    return (size_t)(call - first);
}

struct location_text location_text(struct location location)
{
    struct location_text result;
    snprintf(result.text, sizeof result.text, location.discriminator ? "%u.%u" : "%u",
             location.offset, location.discriminator);
    return result;
}

char *location_title(const char *function, struct location location, bool is_probe)
{
    auto_free char *name = name_demangled(function, NAME_BRIEF);
    return string_format("%s%c%s", name, is_probe ? '#' : '+', location_text(location).text);
}
