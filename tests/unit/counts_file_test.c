#include "tests/unit/check.h"

#include <errno.h>

#include "counts/file.h"
#include "counts/trim.h"

static struct counts sample_counts(void)
{
    struct counts counts = {.build_id = {4, {0xde, 0xad, 0xbe, 0xef}},
                            .path = string_copy("/usr/bin/example")};
    struct counts_part *part = counts_part(&counts, SOURCE_IP, 250000);
    part->traces = 3;
    part->cpu_ns = 750000;
    counts_bump(&part->ranges, 0x1100, 0x1100, 3);
    part = counts_part(&counts, SOURCE_RUNAHEAD, 1000000);
    part->traces = 2;
    part->cpu_ns = 2000000;
    counts_bump(&part->ranges, 0x1200, 0x1234, UINT64_MAX);
    counts_bump(&part->branches, 0x1234, 0x1200, 41);
    counts_bump(&part->branches, COUNTS_OUTSIDE, 0x1200, 1);
    return counts;
}

static struct buffer encoded(const struct counts *counts)
{
    struct buffer file = {0};
    assert_ok(counts_encode(counts, &file));
    return file;
}

static void assert_same_counts(const struct counts *a, const struct counts *b)
{
    SCOPED(vector_free) struct buffer first = encoded(a);
    SCOPED(vector_free) struct buffer second = encoded(b);
    assert_int_equal(first.count, second.count);
    assert_memory_equal(first.items, second.items, first.count);
}

static struct counts random_counts(uint64_t *seed)
{
    struct counts counts = {.path = string_format("/bin/%d", (int)(next_random(seed) % 9))};
    for (int i = 0; i < 200; i++) {
        struct counts_part *part =
            counts_part(&counts, next_random(seed) % SOURCE_COUNT, next_random(seed) % 3);
        uint64_t numbers[3];
        for (size_t n = 0; n < ARRAY_SIZE(numbers); n++) {
            uint64_t shift = next_random(seed) % 64;
            numbers[n] = next_random(seed) >> shift;
        }
        counts_bump(i % 2 ? &part->ranges : &part->branches, numbers[0], numbers[1], numbers[2]);
        counts_bump_context(
            &part->contexts,
            (struct context_step){numbers[2] % 16, {numbers[0], numbers[1]}, numbers[2]},
            numbers[0]);
        part->traces++;
    }
    return counts;
}

static void assert_file_holds(const char *path, const struct counts *expected)
{
    auto_fclose FILE *stream = fopen(path, "r");
    assert_non_null(stream);
    uint8_t bytes[4096];
    size_t size = fread(bytes, 1, sizeof bytes, stream);
    SCOPED(counts_free) struct counts counts = {0};
    assert_ok(counts_decode(bytes, size, &counts));
    assert_string_equal(counts.path, "/usr/bin/example");
    assert_int_equal(counts_cpu_ns(&counts), 2750000);
    assert_same_counts(&counts, expected);
}

TEST(file_of_version_1_is_still_read)
{
    SCOPED(counts_free) struct counts expected = sample_counts();
    assert_file_holds("tests/data/version1.counts", &expected);
}

TEST(file_of_version_2_is_still_read)
{
    SCOPED(counts_free) struct counts expected = sample_counts();
    struct table *contexts = &counts_part(&expected, SOURCE_RUNAHEAD, 1000000)->contexts;
    counts_bump_context(contexts, (struct context_step){0x1105, {0x1200, 0x1234}, 0x1200}, 40);
    counts_bump_context(contexts, (struct context_step){0x1300, {0x1200, 0x1234}}, 1);
    assert_file_holds("tests/data/version2.counts", &expected);
}

TEST(trimming_keeps_whole_callers_and_the_busiest_first)
{
    enum { RANGES = 1000, CALLERS = 50, STEPS = 30 };
    SCOPED(counts_free) struct counts counts = {0};
    struct counts_part *part = counts_part(&counts, SOURCE_RUNAHEAD, 1);
    for (uint64_t i = 0; i < RANGES; i++)
        counts_bump(&part->ranges, i, i, 1);
    for (uint64_t caller = 1; caller <= CALLERS; caller++)
        for (uint64_t i = 0; i < STEPS; i++)
            counts_bump_context(&part->contexts, (struct context_step){caller, {i, i}}, caller);
    counts_trim_contexts(&counts);
    assert_int_equal(part->ranges.count, RANGES);
    assert_int_equal(part->contexts.count, RANGES / STEPS * STEPS);
    table_for_each (const struct context_count, entry, &part->contexts)
        assert_true(entry->step.return_address > CALLERS - RANGES / STEPS);
}

TEST(random_counts_survive_the_file_and_add_in_any_order)
{
    for (uint64_t seed = 1, round = 0; round < 50; round++) {
        SCOPED(counts_free) struct counts a = random_counts(&seed);
        SCOPED(counts_free) struct counts b = random_counts(&seed);
        SCOPED(counts_free) struct counts copy_of_b = {0};
        SCOPED(vector_free) struct buffer file = encoded(&b);
        assert_ok(counts_decode(file.items, file.count, &copy_of_b));
        counts_add(&copy_of_b, &a);
        counts_add(&a, &b);
        assert_same_counts(&a, &copy_of_b);
    }
}

TEST(every_truncation_and_every_flipped_bit_is_noticed)
{
    SCOPED(counts_free) struct counts counts = sample_counts();
    SCOPED(vector_free) struct buffer file = encoded(&counts);
    struct counts untouched = {0};
    for (size_t size = 0; size < file.count; size++)
        assert_fails_with(counts_decode(file.items, size, &untouched), "damaged");
    for (size_t bit = 0; bit < file.count * 8; bit++) {
        file.items[bit / 8] ^= (uint8_t)(1 << bit % 8);
        auto_error struct error *error = counts_decode(file.items, file.count, &untouched);
        assert_int_equal(error ? error->code : 0, EBADMSG);
        file.items[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_int_equal(untouched.parts.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(file_of_version_1_is_still_read),
        cmocka_unit_test(file_of_version_2_is_still_read),
        cmocka_unit_test(trimming_keeps_whole_callers_and_the_busiest_first),
        cmocka_unit_test(random_counts_survive_the_file_and_add_in_any_order),
        cmocka_unit_test(every_truncation_and_every_flipped_bit_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
