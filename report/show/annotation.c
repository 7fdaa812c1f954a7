#include "report/show/annotation.h"

#include "base/number.h"
#include "base/search.h"

/* A longer stretch without counts is cut down to its ends. */
enum { MAX_GAP = 24, CONTEXT = 4 };

struct counted_line {
    uint32_t number;
    uint64_t count;
};

typedef VECTOR(struct counted_line) counted_lines;

/* NULL if the function's lines are unknown. */
static const struct built_function *located(const struct view *view, uint32_t function)
{
    if (!view_has_build(view) || view->has_changed[function])
        return NULL;
    const struct built_function *built = &view->build->index.functions.items[function];
    return built->declared_line ? built : NULL;
}

struct probe_line_span {
    const struct probe_line *items;
    size_t count;
};

static struct probe_line_span lines_of_probe(const struct view *view, uint32_t function,
                                             uint32_t index)
{
    const probe_line_list *all = &view->build->probe_lines;
    uint64_t key = probe_key(function, index);
    size_t first = first_from(all->items, all->count, probe, key);
    size_t end = count_up_to(all->items, all->count, probe, key);
    return (struct probe_line_span){end > first ? all->items + first : NULL, end - first};
}

uint32_t annotated_number(const struct view *view, uint32_t function, struct location location)
{
    const struct built_function *built = located(view, function);
    /* The offset of code without a line has wrapped around. */
    if (!built)
        return view->input->profile.has_probes || location.offset <= PROFILE_MAX_OFFSET / 2
                   ? location.offset
                   : NO_LINE;
    if (!view->input->profile.has_probes)
        return is_in_body(built, location.offset) ? built->declared_line + location.offset
                                                  : NO_LINE;
    struct probe_line_span lines = lines_of_probe(view, function, location.offset);
    return lines.items ? lines.items->line : NO_LINE;
}

char *source_place_text(const struct view *view, uint32_t function, struct location location)
{
    const char *path = located(view, function) ? build_view_path(view->build, function) : NULL;
    uint32_t line = annotated_number(view, function, location);
    return path && line != NO_LINE ? string_format("%s:%u", basename(path), line) : NULL;
}

static int compare_numbers(const void *left, const void *right)
{
    const struct counted_line *a = left, *b = right;
    return ORDER(a->number, b->number);
}

static counted_lines count_lines(const struct view *view, const struct annotation *annotation)
{
    uint32_t function = digest_number(&view->digest, annotation->function);
    bool by_probes = annotation->numbering == NUMBERS_ARE_LINES && view->input->profile.has_probes;
    counted_lines lines = {0};
    vector_reserve(&lines, annotation->function->lines.count);
    vector_for_each (line, &annotation->function->lines) {
        uint32_t number = annotated_number(view, function, line->location);
        if (by_probes) {
            struct probe_line_span span = lines_of_probe(view, function, line->location.offset);
            vector_for_each (of_probe, &span)
                vector_push(&lines, {of_probe->line, line->count});
        } else if (number != NO_LINE) {
            vector_push(&lines, {number, line->count});
        }
    }
    if (by_probes)
        vector_sort(&lines, compare_numbers);
    return lines;
}

static int compare_calls(const void *left, const void *right)
{
    const struct annotated_call *a = left, *b = right;
    int order = ORDER(a->line, b->line);
    order = order ? order : compare_locations(a->call->location, b->call->location);
    order = order ? order : ORDER(b->call->count, a->call->count);
    return order ? order : ORDER(a->call, b->call);
}

static void place_calls(const struct view *view, struct annotation *annotation)
{
    const struct digest_function *function = annotation->function;
    for (size_t first = 0, count; first < function->calls.count; first += count) {
        const struct digest_call *calls = &function->calls.items[first];
        count = calls_at_site(function, calls);
        uint32_t line =
            annotated_number(view, digest_number(&view->digest, function), calls->location);
        uint64_t sum = 0;
        for (size_t i = 0; i < count; i++)
            sum = saturating_add(sum, calls[i].count);
        for (size_t i = 0; i < count && line != NO_LINE; i++)
            if (calls[i].count)
                vector_push(&annotation->calls,
                            {line, &calls[i], fraction(calls[i].count, sum), calls[i].count < sum});
    }
    vector_sort(&annotation->calls, compare_calls);
}

static char *text_of(const struct source_text *file, uint64_t number)
{
    const char *line = file ? source_text_line(file, number) : NULL;
    return line ? tabs_as_spaces(line) : NULL;
}

static void add_plain_lines(struct annotation *annotation, const struct source_text *file,
                            uint64_t first, uint64_t end)
{
    for (uint64_t number = first; file && number < end; number++) {
        if (end - first > MAX_GAP && number == first + CONTEXT)
            number = end - CONTEXT;
        char *text = text_of(file, number);
        if (text)
            vector_push(&annotation->lines, {(uint32_t)number, text});
    }
}

/* The end of the lines from `first` on that only close blocks. */
static uint64_t end_of_closers(const struct source_text *file, uint64_t first)
{
    uint64_t end = first;
    for (const char *text; file && (text = source_text_line(file, end)); end++)
        if (text[strspn(text, " \t")] != '}' || source_text_line(file, end - 1)[0] == '}')
            break;
    return end;
}

static void add_lines(struct annotation *annotation, const counted_lines *counted,
                      const struct source_text *file, uint64_t next)
{
    vector_reserve(&annotation->lines, counted->count);
    vector_for_each (line, counted) {
        if (line == counted->items || line[-1].number != line->number) {
            add_plain_lines(annotation, file, next, line->number);
            vector_push(&annotation->lines, {line->number, text_of(file, line->number), true});
            next = (uint64_t)line->number + 1;
        }
        struct annotated_line *last = &annotation->lines.items[annotation->lines.count - 1];
        last->count = MAX(last->count, line->count);
        annotation->hottest = MAX(annotation->hottest, line->count);
    }
    if (counted->count)
        add_plain_lines(annotation, file, next, end_of_closers(file, next));
}

static void attach_calls_and_ways(const struct view *view, struct annotation *annotation)
{
    const way_list *ways = annotation->numbering == NUMBERS_ARE_LINES
                               ? &view->build->probabilities.ways
                               : &(way_list){0};
    uint32_t function = digest_number(&view->digest, annotation->function);
    size_t way = first_from(ways->items, ways->count, function, function), call = 0;
    size_t ways_end = count_up_to(ways->items, ways->count, function, function);
    vector_for_each (line, &annotation->lines) {
        for (; call < annotation->calls.count && annotation->calls.items[call].line <= line->number;
             call++)
            if (annotation->calls.items[call].line == line->number && !line->calls.count++)
                line->calls.items = &annotation->calls.items[call];
        for (; way < ways_end && ways->items[way].line <= line->number; way++) {
            if (ways->items[way].line < line->number)
                continue;
            if (!line->ways.count++)
                line->ways.items = &ways->items[way];
            line->ways_count = saturating_add(line->ways_count, ways->items[way].count);
        }
    }
}

static const char *why_unlocated(const struct view *view, uint32_t function)
{
    if (!view_has_build(view))
        return "to see the source, name the build with --binary";
    return view->has_changed[function] ? "the binary has another version of this function, so the "
                                         "counts do not fit its source"
                                       : "the binary lacks this function, or its debug info";
}

struct annotation annotation_of(const struct view *view, const struct digest_function *function)
{
    uint32_t number = digest_number(&view->digest, function);
    const struct built_function *built = located(view, number);
    struct annotation annotation = {function};
    const struct source_text *file = NULL;
    if (!built) {
        annotation.numbering =
            view->input->profile.has_probes ? NUMBERS_ARE_PROBES : NUMBERS_ARE_OFFSETS;
        annotation.problem = why_unlocated(view, number);
    } else if ((annotation.path = build_view_path(view->build, number))) {
        file = build_view_text(view->build, number);
        annotation.problem = file->problem;
    } else {
        annotation.problem = "the debug info does not name the source file";
    }
    SCOPED(vector_free) counted_lines counted = count_lines(view, &annotation);
    add_lines(&annotation, &counted, file, built ? built->declared_line : 0);
    place_calls(view, &annotation);
    attach_calls_and_ways(view, &annotation);
    return annotation;
}

void annotation_free(struct annotation *annotation)
{
    vector_for_each (line, &annotation->lines)
        free(line->text);
    vector_free(&annotation->lines);
    vector_free(&annotation->calls);
}
