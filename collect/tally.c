#include "collect/tally.h"

#include "base/clock.h"
#include "base/number.h"
#include "counts/outside.h"
#include "counts/steps.h"
#include "counts/trim.h"

enum { ENTRIES_PER_GROUP = 8 }; /* as many take as much memory as an empty one */

/* Those that were sampled in one file, or in one place outside files. */
struct ticks {
    uint64_t count, cpu_ns;
};

struct file_traces {
    uint32_t number;
    struct ticks ticks;
};

struct group {
    struct group_key {
        struct owner owner;
        uint64_t period_ns;
        uint64_t source;
    } key;
    struct steps steps;
    struct table traces; /* of struct file_traces */
    struct ticks outside[OUTSIDE_COUNT];
};

struct file_counts {
    uint32_t number;
    struct code_file *file; /* NULL if it could not be read */
    struct counts counts;
};

void tally_init(struct tally *tally, enum source source, bool merges_owners)
{
    *tally = (struct tally){source, merges_owners, TABLE_OF(struct group, key), callers_new()};
}

void tally_free(struct tally *tally)
{
    table_for_each (struct group, group, &tally->groups) {
        steps_free(&group->steps);
        table_free(&group->traces);
    }
    table_free(&tally->groups);
    callers_free(&tally->callers);
    tally->entries = 0;
}

static size_t entries_of(const struct group *group)
{
    return group->steps.by_locations.count + group->traces.count;
}

static struct group *group_of(struct tally *tally, const struct owner *owner, uint64_t period_ns,
                              enum source source)
{
    struct group_key key = {.period_ns = period_ns, .source = source};
    if (!tally->merges_owners)
        key.owner = *owner;
    bool added = false;
    struct group *group = table_insert(&tally->groups, &key, &added);
    if (added) {
        group->steps = steps_new();
        group->traces = TABLE_OF(struct file_traces, number);
        tally->entries += ENTRIES_PER_GROUP;
    }
    return group;
}

static void add_tick(struct ticks *ticks, uint64_t cpu_ns)
{
    ticks->count++;
    ticks->cpu_ns = saturating_add(ticks->cpu_ns, cpu_ns);
}

void tally_add_outside(struct tally *tally, const struct outside_tick *tick)
{
    enum outside place = tick->place == DROP_KERNEL ? OUTSIDE_KERNEL
                         : tick->place == DROP_VDSO ? OUTSIDE_VDSO
                                                    : OUTSIDE_GENERATED;
    add_tick(&group_of(tally, &tick->owner, tick->period_ns, tally->source)->outside[place],
             tick->period_ns - tick->shortfall_ns);
}

/* The kernel's code belongs to no process. Its program is kept, since settings may leave one out.
 */
static struct owner owner_of(const struct trace *trace)
{
    if (!(trace->kind & RECORD_IN_KERNEL))
        return trace->owner;
    struct owner owner = {trace->owner.program};
    memcpy(owner.executable, trace->owner.executable, sizeof owner.executable);
    return owner;
}

void tally_add(struct tally *tally, const struct code_files *files, const struct trace *trace)
{
    bool is_timer_sample = (trace->kind & ~RECORD_IN_KERNEL) == RECORD_TIMER_SAMPLE;
    enum source source = is_timer_sample ? SOURCE_IP : tally->source;
    const struct owner owner = owner_of(trace);
    struct group *group = group_of(tally, &owner, trace->period_ns, source);
    size_t entries = entries_of(group);
    uint32_t return_offsets[MAX_BRANCHES + 1];
    callers_find(&tally->callers, files, trace, return_offsets);
    struct trace_walk walk =
        steps_begin_trace(&group->steps, trace->start, weigh_trace(&tally->weights, trace));
    for (uint32_t i = 0; i < trace->branch_count; i++) {
        const struct branch *branch = &trace->branches[i];
        steps_add_branch(&walk, (struct address_pair){branch->from, branch->to}, return_offsets[i],
                         branch->kind == BRANCH_RETURN);
    }
    /* Hardware records lead up to the sample; the others follow it. */
    uint32_t file = location_file(source == SOURCE_HARDWARE ? walk.start : trace->start);
    if (file)
        add_tick(&((struct file_traces *)table_insert(&group->traces, &file, NULL))->ticks,
                 trace->period_ns - trace->shortfall_ns);
    steps_end_trace(&walk, trace->stop, return_offsets[trace->branch_count]);
    tally->entries += entries_of(group) - entries;
}

struct drain {
    struct tally *tally;
    struct code_files *files;
    const struct group_key *key;
    struct table by_file;
};

static struct file_counts *counts_of(struct drain *drain, uint32_t number)
{
    bool added = false;
    struct file_counts *entry = table_insert(&drain->by_file, &number, &added);
    struct code_file *file = added ? code_files_find(drain->files, number) : NULL;
    if (file && file->elf) {
        file->last_used_ns = clock_ns(CLOCK_MONOTONIC);
        entry->file = file;
        entry->counts =
            (struct counts){.build_id = file->identity, .path = string_copy(file->elf->path)};
        counts_part(&entry->counts, (enum source)drain->key->source, drain->key->period_ns);
    }
    return entry;
}

static struct code_place resolve(void *drain, location place)
{
    const struct file_counts *entry = counts_of(drain, location_file(place));
    if (!entry->file)
        return (struct code_place){0};
    const struct elf_file *binary = entry->file->elf;
    const struct elf_segment *segment = elf_segment_at_offset(binary, location_offset(place));
    if (!segment || !segment->executable)
        return (struct code_place){0};
    return (struct code_place){entry->number, binary, segment,
                               elf_address_in(segment, location_offset(place)),
                               entry->counts.parts.items};
}

static void drop_range(void *drain, const struct code_place *start, const struct code_place *end,
                       uint64_t count)
{
    (void)start, (void)end;
    ((struct drain *)drain)->tally->drops[DROP_IMPOSSIBLE_RANGE] += count;
}

/* A file's share of the traces tells about how large its tables get, which saves growing them. */
static void count_traces(struct drain *drain, const struct steps *steps,
                         const struct file_traces *traces)
{
    struct file_counts *entry = counts_of(drain, traces->number);
    if (!entry->file) {
        drain->tally->drops[DROP_UNREADABLE_FILE] += traces->ticks.count;
        return;
    }
    struct counts_part *part = entry->counts.parts.items;
    part->traces = traces->ticks.count;
    part->cpu_ns = traces->ticks.cpu_ns;
    size_t entries = steps->by_locations.count * part->traces / steps->traces / 2;
    table_reserve(&part->ranges, entries);
    table_reserve(&part->branches, entries);
    table_reserve(&part->contexts, entries);
}

static void drain_outside(const struct tally *tally, const struct group *group,
                          counts_receiver *receive, void *context)
{
    for (enum outside place = 0; place < OUTSIDE_COUNT; place++) {
        if (!group->outside[place].count)
            continue;
        SCOPED(counts_free) struct counts counts = outside_counts(place);
        struct counts_part *part = counts_part(&counts, tally->source, group->key.period_ns);
        part->traces = group->outside[place].count;
        part->cpu_ns = group->outside[place].cpu_ns;
        receive(context, &(struct drained_counts){&group->key.owner, NULL, &counts});
    }
}

void tally_drain(struct tally *tally, struct code_files *files, counts_receiver *receive,
                 void *context)
{
    table_for_each (struct group, group, &tally->groups) {
        struct drain drain = {tally, files, &group->key, TABLE_OF(struct file_counts, number)};
        table_for_each (const struct file_traces, traces, &group->traces)
            count_traces(&drain, &group->steps, traces);
        steps_count(&group->steps, &(struct step_resolver){resolve, drop_range, &drain});
        steps_free(&group->steps);
        table_for_each (struct file_counts, entry, &drain.by_file) {
            counts_trim_contexts(&entry->counts);
            if (entry->file)
                receive(context,
                        &(struct drained_counts){&group->key.owner, entry->file, &entry->counts});
            counts_free(&entry->counts);
        }
        table_free(&drain.by_file);
        drain_outside(tally, group, receive, context);
    }
    tally_free(tally);
}
