#include "tests/unit/check.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/output.h"
#include "base/quantity.h"
#include "base/regular_file.h"
#include "base/table.h"
#include "base/text.h"

TEST(table_agrees_with_an_array_under_random_changes)
{
    struct entry {
        uint64_t key, value;
    };
    uint64_t expected[300] = {0}, seed = 1;
    SCOPED(table_free) struct table table = TABLE_OF(struct entry, key);
    for (int step = 0; step < 100000; step++) {
        uint64_t key = next_random(&seed) % ARRAY_SIZE(expected);
        struct entry *found = table_find(&table, &key);
        assert_int_equal(found ? found->value : 0, expected[key]);
        if (found && next_random(&seed) % 2) {
            table_remove(&table, found);
            expected[key] = 0;
        } else {
            ((struct entry *)table_insert(&table, &key, NULL))->value++;
            expected[key]++;
        }
    }
}

TEST(cursor_stays_failed_after_reading_past_the_end)
{
    struct cursor cursor = cursor_over("\xe5\x8e\x26\x01\x02", 5);
    assert_int_equal(cursor_uleb128(&cursor), 624485);
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_int_equal(cursor_number(&cursor, 1), 0);
    assert_true(cursor.failed);
}

TEST(cursor_refuses_a_number_above_64_bits)
{
    struct cursor cursor = cursor_over("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", 10);
    cursor_uleb128(&cursor);
    assert_true(cursor.failed);
}

TEST(quantities_are_read_as_people_type_them)
{
    uint64_t ns = 0;
    double percent = 0;
    assert_ok(parse_duration("1.5 H", &ns));
    assert_int_equal(ns, 5400 * SECOND);
    assert_ok(parse_duration("10", &ns));
    assert_int_equal(ns, 10 * SECOND);
    assert_ok(parse_percent("0.5%", &percent));
    assert_true(percent == 0.5);
    const char *wrong[] = {"", "0", "-1", "1e3", "0x10", "nan", "5 parsecs", "1,5"};
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
        assert_fails_with(parse_duration(wrong[i], &ns), "not a length of time");
        assert_fails_with(parse_percent(wrong[i], &percent), "not a percentage");
    }
}

static struct error *write_bytes(const char *path, int count)
{
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, path));
    fprintf(output.stream, "%*s", count, "");
    return output_commit(&output);
}

TEST(failed_output_leaves_the_old_file_and_nothing_else)
{
    auto_free char *path = scratch_path("kept"), *hidden = scratch_path(".sprofd*");
    assert_ok(write_bytes(path, 10));
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});
    struct error *error = write_bytes(path, 100000);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_fails_with(error, "File too large");
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_size, 10);
    glob_t left;
    assert_int_equal(glob(hidden, 0, NULL, &left), GLOB_NOMATCH);
}

TEST(output_keeps_links_and_permissions)
{
    auto_free char *path = scratch_path("real"), *link = scratch_path("link");
    assert_ok(write_bytes(path, 1));
    assert_int_equal(chmod(path, 0640) | symlink(path, link), 0);
    assert_ok(write_bytes(link, 7));
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_size, 7);
    assert_int_equal(status.st_mode & 0777, 0640);
}

TEST(any_bytes_become_valid_text_that_stays_as_it_is)
{
    uint64_t seed = 5;
    for (int round = 0; round < 20000; round++) {
        char bytes[9] = {0};
        memcpy(bytes, &(uint64_t){next_random(&seed)}, 8);
        auto_free char *text = plain_text(bytes), *again = plain_text(text);
        json_auto_t *json = json_string(text);
        assert_non_null(json);
        assert_string_equal(text, again);
        assert_null(strpbrk(text, "\n\r\x1b\x7f"));
    }
}

TEST(only_regular_files_are_opened)
{
    auto_free char *path = scratch_path("regular"), *pipe = scratch_path("pipe");
    auto_free char *link = scratch_path("link-to-pipe"), *folder = scratch_path(".");
    assert_int_equal(open_regular_file(path), -1);
    assert_int_equal(errno, ENOENT);
    assert_ok(write_bytes(path, 3));
    auto_close int fd = open_regular_file(path);
    assert_int_equal(read(fd, (char[8]){0}, 8), 3);
    assert_int_equal(mkfifo(pipe, 0600) | symlink(pipe, link), 0);
    const char *others[] = {pipe, link, folder};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
        assert_int_equal(open_regular_file(others[i]), -1);
        assert_int_equal(errno, ENOEXEC);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(table_agrees_with_an_array_under_random_changes),
        cmocka_unit_test(cursor_stays_failed_after_reading_past_the_end),
        cmocka_unit_test(cursor_refuses_a_number_above_64_bits),
        cmocka_unit_test(quantities_are_read_as_people_type_them),
        cmocka_unit_test(failed_output_leaves_the_old_file_and_nothing_else),
        cmocka_unit_test(output_keeps_links_and_permissions),
        cmocka_unit_test(any_bytes_become_valid_text_that_stays_as_it_is),
        cmocka_unit_test(only_regular_files_are_opened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
