#include "store/scan.h"

#include <errno.h>

#include "base/clock.h"

static bool filter_matches(const struct filter *filter, const struct label *label)
{
    return (!filter->one_user || (label->uid == filter->uid && !label->secret)) &&
           (!filter->process.pid || process_id_equal(&filter->process, &label->process)) &&
           (!filter->build_id.size || build_id_equal(&filter->build_id, &label->build_id)) &&
           (!*filter->service || !strcmp(filter->service, label->service));
}

static bool may_match(const struct filter *filter, const struct segment *segment,
                      const struct moment *now)
{
    const struct moment *end = &segment->period.end;
    if (filter->max_age_ns && moment_age(end, now) > filter->max_age_ns)
        return false;
    uint64_t tick_ns = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    return !filter->process.pid ||
           (moment_same_boot(end, now) && end->boot_ns / tick_ns >= filter->process.start_ticks);
}

struct scan scan_start(const struct store *store, const struct filter *filter,
                       const struct moment *now)
{
    struct scan scan = {.filter = *filter};
    const segment_list *lists[] = {&store->folder.segments, &store->unflushed};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        vector_for_each (segment, lists[i])
            if (may_match(filter, *segment, now))
                scan_append(&scan, *segment);
    return scan;
}

void scan_append(struct scan *scan, struct segment *segment)
{
    vector_push(&scan->segments, segment_hold(segment));
}

/* Reads at most one index. */
static struct error *advance(struct scan *scan, struct buffer *file, enum scan_result *result)
{
    struct segment_reader *reader = &scan->reader;
    if (reader->segment) {
        TRY(segment_reader_next(reader));
    } else if (scan->next_segment < scan->segments.count) {
        TRY(segment_reader_open(reader, scan->segments.items[scan->next_segment++]));
    } else {
        *result = SCAN_ENDED;
        return NULL;
    }
    while (!reader->ended && !filter_matches(&scan->filter, &reader->record.label))
        TRY(segment_reader_next(reader));
    *result = reader->ended ? SCAN_PAUSED : SCAN_FOUND;
    if (reader->ended)
        segment_reader_close(reader);
    else if (file)
        TRY(segment_load(reader->segment, &reader->record, file));
    return NULL;
}

struct error *scan_next(struct scan *scan, struct store *store, struct buffer *file,
                        enum scan_result *result)
{
    auto_error struct error *error = advance(scan, file, result);
    if (!error || error->code != EBADMSG)
        return TAKE(error);
    store_set_aside(store, scan->reader.segment, error);
    segment_reader_close(&scan->reader);
    *result = SCAN_PAUSED;
    return NULL;
}

void scan_free(struct scan *scan)
{
    segment_reader_close(&scan->reader);
    segment_list_free(&scan->segments);
}
