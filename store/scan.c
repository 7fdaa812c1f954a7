#include "store/scan.h"

#include <errno.h>

#include "base/clock.h"
#include "counts/outside.h"

enum { RECORDS_PER_CALL = 2048, CHECKED_BYTES_PER_CALL = 512 << 10 };

static bool names_process(const struct filter *filter, const struct process_id *process)
{
    for (size_t i = 0; process->pid && i < filter->descendants.count; i++)
        if (process_id_equal(&filter->descendants.items[i], process))
            return true;
    return process_id_equal(&filter->process, process);
}

static bool filter_matches(const struct filter *filter, const struct label *label)
{
    return (!filter->one_user || (label->uid == filter->uid && !label->secret)) &&
           (!filter->build_id.size || build_id_equal(&filter->build_id, &label->build_id)) &&
           (!*filter->service || !strcmp(filter->service, label->service)) &&
           (!filter->process.pid || names_process(filter, &label->process) ||
            (filter->with_children && names_process(filter, &label->parent)));
}

/* A process's own counts are what they are, and a user can mislead only themselves. Time outside
 * files goes into no profile. */
static bool is_left_out(const struct scan *scan, const struct label *label)
{
    const struct filter *filter = &scan->filter;
    if (!scan->reserved || filter->one_user || filter->process.pid || label->run_by != RUN_BY_USER)
        return false;
    return *filter->service ? reserved_has_service(scan->reserved, label->service)
                            : reserved_has_build(scan->reserved, &label->build_id) &&
                                  !outside_name(&label->build_id);
}

static bool is_too_old(const struct filter *filter, const struct segment *segment,
                       const struct moment *now)
{
    return filter->max_age_ns && moment_age(&segment->period.end, now) > filter->max_age_ns;
}

static bool may_match(const struct filter *filter, const struct segment *segment,
                      const struct moment *now)
{
    const struct moment *end = &segment->period.end;
    if (is_too_old(filter, segment, now))
        return false;
    uint64_t tick_ns = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    return !filter->process.pid ||
           (moment_same_boot(end, now) && end->boot_ns / tick_ns >= filter->process.start_ticks);
}

/* NULL unless the filter takes all that it holds. */
static struct segment *usable_summary(const struct folder *folder, const struct filter *filter,
                                      const struct moment *now)
{
    vector_for_each (segment, &folder->segments)
        if (summary_covers(folder->summary, *segment) && is_too_old(filter, *segment, now))
            return NULL;
    return folder->summary;
}

struct scan scan_start(const struct store *store, const struct filter *filter,
                       const struct moment *now)
{
    struct scan scan = {*filter, &store->folder.reserved};
    struct segment *summary = usable_summary(&store->folder, filter, now);
    if (summary && may_match(filter, summary, now))
        scan_append(&scan, summary);
    const segment_list *lists[] = {&store->folder.segments, &store->unflushed};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        vector_for_each (segment, lists[i])
            if (!summary_covers(summary, *segment) && may_match(filter, *segment, now))
                scan_append(&scan, *segment);
    return scan;
}

void scan_append(struct scan *scan, struct segment *segment)
{
    vector_push(&scan->segments, segment_hold(segment));
}

/* Records are in the order of their build ids. */
static bool is_past_build(const struct filter *filter, const struct label *label)
{
    return filter->build_id.size &&
           memcmp(&label->build_id, &filter->build_id, sizeof filter->build_id) > 0;
}

static struct error *find_record(struct scan *scan, enum scan_result *result)
{
    struct segment_reader *reader = &scan->reader;
    const struct label *label = &reader->record.label;
    if (!reader->segment && scan->next_segment == scan->segments.count)
        *result = SCAN_ENDED;
    for (int left = RECORDS_PER_CALL; left && *result == SCAN_PAUSED; left--) {
        TRY(reader->segment
                ? segment_reader_next(reader)
                : segment_reader_open(reader, scan->segments.items[scan->next_segment++]));
        if (reader->ended || is_past_build(&scan->filter, label)) {
            segment_reader_close(reader);
            break;
        }
        if (filter_matches(&scan->filter, label) && !is_left_out(scan, label))
            *result = SCAN_FOUND;
    }
    return NULL;
}

static struct error *advance(struct scan *scan, bool checks_counts, enum scan_result *result)
{
    *result = SCAN_PAUSED;
    if (!scan->unchecked.size) {
        TRY(find_record(scan, result));
        if (*result != SCAN_FOUND || !checks_counts)
            return NULL;
        scan->unchecked = scan_file(scan);
    }
    checksum_add(&scan->checksum, extent_take(&scan->unchecked, CHECKED_BYTES_PER_CALL));
    *result = scan->unchecked.size ? SCAN_PAUSED : SCAN_FOUND;
    return scan->unchecked.size
               ? NULL
               : segment_check(scan->reader.segment, &scan->reader.record, &scan->checksum);
}

struct error *scan_next(struct scan *scan, struct store *store, bool checks_counts,
                        enum scan_result *result)
{
    auto_error struct error *error = advance(scan, checks_counts, result);
    if (!error || error->code != EBADMSG)
        return TAKE(error);
    struct segment *segment = scan->reader.segment;
    store_set_aside(store, segment, error);
    if (segment->is_summary)
        return error_cure(TAKE(error),
                          "Try again: that file only repeated others, and is removed.");
    segment_reader_close(&scan->reader);
    *result = SCAN_PAUSED;
    return NULL;
}

void scan_free(struct scan *scan)
{
    checksum_finish(&scan->checksum, &(uint64_t){0});
    segment_reader_close(&scan->reader);
    segment_list_free(&scan->segments);
}
