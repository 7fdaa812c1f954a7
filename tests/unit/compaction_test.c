#include "tests/unit/check.h"

#include "counts/file.h"
#include "counts/merge.h"
#include "counts/scale.h"
#include "tests/unit/store_fixture.h"

static size_t records_of(struct fixture *fixture, struct filter filter)
{
    SCOPED(scan_free) struct scan scan = scan_start(fixture->store, &filter, &fixture->now);
    size_t records = 0;
    for (enum scan_result result = SCAN_PAUSED; result != SCAN_ENDED;
         records += result == SCAN_FOUND)
        assert_ok(scan_next(&scan, fixture->store, false, &result));
    return records;
}

/* A trace an hour, in a store so small that a few hours are worth a summary. */
static void add_hours(struct fixture *fixture, uint64_t hours)
{
    fixture->store->limits.disk_bytes = 200000;
    for (uint64_t hour = 0; hour < hours; hour++) {
        pass(fixture, HOUR);
        add(fixture, label_of(1, 0, "web", 1), hour, 1);
        settle(fixture);
    }
}

TEST(a_dump_of_any_history_reads_the_summary_and_the_current_hour)
{
    FIXTURE(f);
    add_hours(&f, 80);
    for (int round = 0; round < 2; round++) {
        assert_int_equal(files_named(&f, "*.summary"), 1);
        assert_int_equal(records_of(&f, (struct filter){0}), 2);
        assert_int_equal(all_traces(&f), 80);
        assert_int_equal(traces_of(&f, (struct filter){.process = {5, 1}}), 80);
        assert_int_equal(traces_of(&f, (struct filter){.max_age_ns = 9 * HOUR}), 10);
        assert_ok(reopen(&f));
    }
    f.now.boot.bytes[0]++;
    add_hours(&f, 3);
    assert_int_equal(traces_of(&f, (struct filter){.process = {5, 1}}), 3);
    assert_int_equal(all_traces(&f), 83);
}

TEST(counts_that_expire_or_are_removed_leave_the_summary_too)
{
    FIXTURE(f);
    f.store->limits.retention_ns = 9 * HOUR;
    add_hours(&f, 20);
    assert_int_equal(records_of(&f, (struct filter){0}), 2);
    assert_int_equal(all_traces(&f), 10);
    assert_int_equal(unlinkat(f.fd, "0000000015-0000000015.segment", 0), 0);
    assert_ok(reopen(&f));
    assert_int_equal(all_traces(&f), 9);
}

TEST(a_damaged_summary_fails_one_dump_and_loses_nothing)
{
    FIXTURE(f);
    add_hours(&f, 10);
    flip_byte(&f, "0000000001-0000000009.summary", 40);
    SCOPED(scan_free) struct scan scan = scan_start(f.store, &(struct filter){0}, &f.now);
    assert_fails_with(scan_next(&scan, f.store, true, &(enum scan_result){0}), "is damaged");
    assert_int_equal(all_traces(&f), 10);
    settle(&f);
    assert_int_equal(records_of(&f, (struct filter){0}), 2);
}

TEST(a_crowded_store_gives_up_hours_and_processes_before_counts)
{
    FIXTURE(f);
    f.store->limits.disk_bytes = 120000;
    enum { HOURS = 12 * 24, PROCESSES = 40 };
    for (uint64_t hour = 0; hour < HOURS; hour++) {
        struct batch batch = batch_empty();
        for (uint64_t i = 0; i < PROCESSES; i++) {
            struct label label = label_of(1, 0, "web", 1);
            label.process.start_ticks = i;
            put(&batch, label, 100, 1);
        }
        pass(&f, HOUR);
        hand_over(&f, &batch);
        settle(&f);
    }
    assert_int_equal(all_traces(&f), HOURS * PROCESSES);
    assert_int_equal(f.reports, 0);
}

TEST(many_ended_processes_become_one_record_under_their_living_parent)
{
    FIXTURE(f);
    struct batch batch = batch_empty();
    for (uint64_t i = 0; i < 200; i++) {
        struct label label = label_of(1, 0, "web", ENDED_PID - i);
        label.parent = (struct process_id){5, i % 2 ? 1 : ENDED_PID};
        put(&batch, label, 10 * i, 30);
    }
    hand_over(&f, &batch);
    settle(&f);
    assert_int_equal(records_of(&f, (struct filter){0}), 2);
    SCOPED(counts_free)
    struct counts sum = sum_of(&f, (struct filter){.process = {5, 1}, .with_children = true});
    assert_int_equal(counts_traces(&sum), 3000);
    assert_int_equal(totals_of(&sum).samples, 3000);
}

TEST(a_compaction_that_keeps_to_its_share_holds_up_no_flush_and_no_stop)
{
    FIXTURE(f);
    f.store->limits.cpu_share = 1e-6;
    for (uint64_t i = 0; i < 10; i++) {
        add(&f, label_of(1, 0, "web", 0), 200000 * i, i < 8 ? 200000 : 1);
        assert_ok(store_flush(f.store, &f.now));
    }
    assert_non_null(f.store->background);
    assert_ok(reopen(&f));
    assert_int_equal(files_named(&f, "*"), 10);
}

static struct counts random_counts(uint64_t *seed)
{
    struct counts counts = {.path = string_format("/bin/%d", (int)(next_random(seed) % 9))};
    uint64_t mask = UINT64_MAX >> next_random(seed) % 64;
    for (uint64_t left = next_random(seed) % 3000; left; left--) {
        struct counts_part *part =
            counts_part(&counts, next_random(seed) % SOURCE_COUNT, next_random(seed) % 2);
        uint64_t from = next_random(seed) % 40, to = next_random(seed) & (left % 4 ? 3 : mask);
        counts_bump(left % 2 ? &part->ranges : &part->branches, from, to, next_random(seed) & mask);
        counts_bump_context(&part->contexts, (struct context_step){from % 4, {from, to % 3}, to},
                            left);
        part->traces++;
    }
    return counts;
}

static struct error *never_wait(void *context)
{
    (void)context;
    return NULL;
}

static struct buffer merged(const struct buffer *files, size_t count)
{
    struct extent extents[MERGE_MAX_FILES];
    for (size_t i = 0; i < count; i++)
        extents[i] = extent_over(files[i].items, files[i].count);
    SCOPED(counts_writer_free) struct counts_writer writer = {.content.fd = -1};
    struct spool output = {-1};
    assert_ok(
        counts_merge_files(&(struct counts_merge){extents, count, {never_wait}}, &writer, &output));
    return output.tail;
}

TEST(merging_streams_gives_the_bytes_that_adding_in_memory_does)
{
    for (uint64_t seed = 1, round = 0; round < 40 * test_effort(); round++) {
        struct buffer files[MERGE_MAX_FILES] = {0};
        size_t count = 1 + round % MERGE_MAX_FILES;
        SCOPED(counts_free) struct counts sum = {0};
        for (size_t i = 0; i < count; i++) {
            SCOPED(counts_free) struct counts counts = random_counts(&seed);
            assert_ok(counts_encode(&counts, &files[i]));
            counts_add(&sum, &counts);
        }
        SCOPED(vector_free) struct buffer expected = {0};
        SCOPED(vector_free) struct buffer streamed = merged(files, count);
        assert_ok(counts_encode(&sum, &expected));
        assert_int_equal(streamed.count, expected.count);
        assert_memory_equal(streamed.items, expected.items, expected.count);
        struct extent extents[MERGE_MAX_FILES];
        for (size_t i = 0; i < count; i++)
            extents[i] = extent_over(files[i].items, files[i].count);
        SCOPED(counts_free) struct counts in_two_steps = {0};
        assert_ok(counts_decode_add_many(extents, count / 2, &in_two_steps));
        assert_ok(counts_decode_add_many(extents + count / 2, count - count / 2, &in_two_steps));
        streamed.count = 0;
        assert_ok(counts_encode(&in_two_steps, &streamed));
        assert_memory_equal(streamed.items, expected.items, expected.count);
        while (count)
            vector_free(&files[--count]);
    }
}

TEST(a_sum_with_too_many_contexts_keeps_whole_callers_and_the_busiest)
{
    enum { CALLERS = 3000, STEPS = 100 };
    SCOPED(counts_free) struct counts counts = {0};
    struct counts_part *part = counts_part(&counts, SOURCE_RUNAHEAD, 1);
    counts_bump(&part->ranges, 1, 1, 7);
    for (uint64_t caller = 1; caller <= CALLERS; caller++)
        for (uint64_t i = 0; i < STEPS; i++)
            counts_bump_context(&part->contexts, (struct context_step){caller, {i, i}}, caller);
    SCOPED(vector_free) struct buffer file = {0};
    assert_ok(counts_encode(&counts, &file));
    SCOPED(vector_free) struct buffer trimmed = merged(&file, 1);
    counts_free(&counts);
    assert_ok(counts_decode(trimmed.items, trimmed.count, &counts));
    const struct table *contexts = &counts.parts.items->contexts;
    assert_int_equal(totals_of(&counts).samples, 7);
    assert_in_range(contexts->count, 1 << 17, 200000);
    assert_int_equal(contexts->count % STEPS, 0);
    table_for_each (const struct context_count, entry, contexts)
        assert_true(entry->step.return_address > CALLERS - contexts->count / STEPS);
}

TEST(rates_of_one_octave_share_a_part_and_keep_their_weight)
{
    SCOPED(counts_free) struct counts sum = {0};
    enum { ROUNDS = 2000 };
    const uint64_t periods[] = {1030, 2040};
    for (uint64_t round = 0; round < ROUNDS; round++) {
        SCOPED(counts_free) struct counts counts = {0};
        struct counts_part *part = counts_part(&counts, SOURCE_RUNAHEAD, periods[round % 2]);
        counts_bump(&part->ranges, round % 2, 9, 1);
        counts_round_period(part, round);
        counts_add(&sum, &counts);
    }
    assert_int_equal(sum.parts.count, 1);
    assert_int_equal(sum.parts.items->ranges.count, 2);
    table_for_each (const struct pair_count, range, &sum.parts.items->ranges) {
        uint64_t truth_ns = ROUNDS / 2 * periods[range->pair.from];
        assert_in_range(range->count * sum.parts.items->period_ns, truth_ns * 94 / 100,
                        truth_ns * 106 / 100);
    }
}

TEST(a_lone_segment_of_version_1_is_rewritten_with_one_record_for_a_label)
{
    FIXTURE(f);
    auto_free char *sample = realpath("tests/data/store-v1-split.segment", NULL);
    assert_int_equal(symlinkat(sample ?: "missing", f.fd, "0000000001-0000000001.segment"), 0);
    assert_ok(reopen(&f));
    assert_int_equal(records_of(&f, (struct filter){.service = "db"}), 2);
    pass(&f, 2 * HOUR);
    add(&f, label_of(9, 0, "new", 0), 0, 1);
    settle(&f);
    assert_ok(reopen(&f));
    assert_int_equal(records_of(&f, (struct filter){.service = "db"}), 1);
    assert_int_equal(f.store->folder.segments.items[0]->version, 2);
    assert_int_equal(all_traces(&f), 17 + 1);
    assert_int_equal(traces_of(&f, (struct filter){.service = "db"}), 4);
    assert_int_equal(traces_of(&f, (struct filter){.one_user = true, .uid = 1000}), 5);
    assert_int_equal(traces_of(&f, (struct filter){.process = {5, 1}}), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dump_of_any_history_reads_the_summary_and_the_current_hour),
        cmocka_unit_test(counts_that_expire_or_are_removed_leave_the_summary_too),
        cmocka_unit_test(a_damaged_summary_fails_one_dump_and_loses_nothing),
        cmocka_unit_test(a_crowded_store_gives_up_hours_and_processes_before_counts),
        cmocka_unit_test(many_ended_processes_become_one_record_under_their_living_parent),
        cmocka_unit_test(a_compaction_that_keeps_to_its_share_holds_up_no_flush_and_no_stop),
        cmocka_unit_test(merging_streams_gives_the_bytes_that_adding_in_memory_does),
        cmocka_unit_test(a_sum_with_too_many_contexts_keeps_whole_callers_and_the_busiest),
        cmocka_unit_test(a_lone_segment_of_version_1_is_rewritten_with_one_record_for_a_label),
        cmocka_unit_test(rates_of_one_octave_share_a_part_and_keep_their_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
