/* Every report, on any profile: a .proftext or a sample profile, held against one fixed binary. */
#include "tests/fuzz/fuzzer.h"

#include "profile/format/proftext.h"
#include "report/check/staleness_report.h"
#include "report/diff/comparison_report.h"
#include "report/page/diff_page.h"
#include "report/page/show_page.h"
#include "report/show/view_report.h"

static bool read_side(struct report_input *input, struct side *side, const void *bytes, size_t size)
{
    SCOPED(input_close) struct input file = {"input", fmemopen((void *)bytes, size, "r")};
    input->name = file.name;
    *side = (struct side){input, proftext_recognize(cursor_over(bytes, size))};
    return file.stream && succeeded(side->is_instrumented ? proftext_read(&file, &input->profile)
                                                          : report_input_read_from(input, &file));
}

static void show_and_check(struct report_input *input)
{
    SCOPED(build_view_free) struct build_view build = {{.with_branches = true}};
    SCOPED(view_free) struct view view = {0};
    if (!succeeded(view_open(&view, input, &build, NULL)))
        return;
    overview_print(nowhere(), &view, SIZE_MAX);
    overview_print_json(nowhere(), &view, SIZE_MAX);
    show_page_write(nowhere(), &view, "page");
    SCOPED(vector_free) function_choice all = {0};
    vector_for_each (function, &view.digest.hottest)
        vector_push(&all, *function);
    functions_print(nowhere(), &view, &all, SIZE_MAX);
    if (!input->binaries.count)
        return;
    SCOPED(staleness_free)
    struct staleness staleness = staleness_of(input, &view.digest, &build.index);
    staleness_print(nowhere(), &(struct staleness_report){&view.digest, &staleness}, SIZE_MAX);
}

static void compare(const struct side sides[SIDES])
{
    SCOPED(build_view_free) struct build_view build = {0};
    SCOPED(comparison_free) struct comparison comparison = {0};
    if (!succeeded(comparison_open(&comparison, sides, &build)))
        return;
    comparison_print(nowhere(), &comparison, SIZE_MAX);
    comparison_print_json(nowhere(), &comparison, SIZE_MAX);
    diff_page_write(nowhere(), &comparison);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(report_input_free) struct report_input whole = report_input_new();
    SCOPED(report_input_free) struct report_input other = report_input_new();
    struct side sides[SIDES];
    if (!read_side(&whole, &sides[1], bytes, size))
        return 0;
    if (size % 2 == 0)
        error_free(report_input_open_build(
            &whole, &(struct binary_choice){{{getenv("FUZZED_BINARY")}, 1}}));
    /* The file's first half is mostly a profile too, and a different one. */
    const uint8_t *middle = memchr(bytes + size / 2, '\n', size - size / 2);
    if (read_side(&other, &sides[0], bytes, middle ? (size_t)(middle - bytes) : size))
        compare(sides);
    if (!sides[1].is_instrumented)
        show_and_check(&whole);
    return 0;
}
