#include "store/merge.h"

#include <errno.h>

#include "counts/file.h"

/* A sum with more entries than this is written out, and another is begun. */
enum { SUM_MAX_ENTRIES = 48 << 10 };

/* The counts gathered under one label. Most labels occur once, so the first record is only
 * decoded when a second arrives. */
struct sum {
    size_t records;
    struct record first;
    struct segment *first_segment;
    struct counts counts;
};

struct merge {
    struct segment_writer *output;
    bool same_boot;
    VECTOR(struct segment_reader) inputs;
    struct sum living, ended;
    struct buffer file;
    struct segment *last_read;
};

struct merge *merge_new(struct segment_writer *output, bool same_boot)
{
    struct merge *merge = NEW(struct merge);
    merge->output = output;
    merge->same_boot = same_boot;
    return merge;
}

struct error *merge_add_input(struct merge *merge, struct segment *input)
{
    merge->last_read = input;
    return segment_reader_open(vector_push(&merge->inputs, {0}), input);
}

static struct error *load(struct merge *merge, struct segment *segment, const struct record *record)
{
    merge->last_read = segment;
    return segment_load(segment, record, &merge->file);
}

static struct error *decode_into(struct merge *merge, struct segment *segment,
                                 const struct record *record, struct counts *sum)
{
    TRY(load(merge, segment, record));
    SCOPED(counts_free) struct counts counts = {0};
    struct error *error = counts_decode(merge->file.items, merge->file.count, &counts);
    if (error) {
        error->code = EBADMSG;
        return error_prefix(error, "%s", segment->name);
    }
    counts_add(sum, &counts);
    return NULL;
}

static struct error *write_sum(struct merge *merge, struct sum *sum)
{
    if (sum->records == 1) {
        TRY(load(merge, sum->first_segment, &sum->first));
        TRY(segment_writer_copy(merge->output, &sum->first, &merge->file));
    } else if (sum->records) {
        TRY(segment_writer_add(merge->output, &sum->first.label, &sum->counts));
    }
    counts_free(&sum->counts);
    sum->records = 0;
    return NULL;
}

static struct error *add_record(struct merge *merge, const struct segment_reader *input)
{
    struct record record = input->record;
    bool living = merge->same_boot && process_may_live(&record.label.process);
    if (!living)
        record.label.process = (struct process_id){0};
    struct sum *sum = living ? &merge->living : &merge->ended;
    if (!sum->records++) {
        sum->first = record;
        sum->first_segment = input->segment;
        return NULL;
    }
    if (sum->records == 2)
        TRY(decode_into(merge, sum->first_segment, &sum->first, &sum->counts));
    return decode_into(merge, input->segment, &record, &sum->counts);
}

static struct segment_reader *next_input(const struct merge *merge)
{
    struct segment_reader *least = NULL;
    vector_for_each (input, &merge->inputs)
        if (!input->ended &&
            (!least || label_compare(&input->record.label, &least->record.label) < 0))
            least = input;
    return least;
}

struct error *merge_step(struct merge *merge, bool *done)
{
    struct segment_reader *input = next_input(merge);
    const struct label *label = input ? &input->record.label : NULL;
    if (!label || label_compare(label, &merge->living.first.label) ||
        counts_entries(&merge->living.counts) > SUM_MAX_ENTRIES)
        TRY(write_sum(merge, &merge->living));
    if (!label || label_compare_without_process(label, &merge->ended.first.label) ||
        counts_entries(&merge->ended.counts) > SUM_MAX_ENTRIES)
        TRY(write_sum(merge, &merge->ended));
    *done = !input;
    if (!input)
        return NULL;
    TRY(add_record(merge, input));
    merge->last_read = input->segment;
    return segment_reader_next(input);
}

struct segment *merge_culprit(const struct merge *merge)
{
    return merge->last_read;
}

void merge_free(struct merge *merge)
{
    if (!merge)
        return;
    vector_for_each (input, &merge->inputs)
        segment_reader_close(input);
    vector_free(&merge->inputs);
    counts_free(&merge->living.counts);
    counts_free(&merge->ended.counts);
    vector_free(&merge->file);
    free(merge);
}
