#include "counts/perf/recording.h"

#include "base/number.h"
#include "base/prefix.h"
#include "base/search.h"
#include "elf/kernel.h"
#include "machine/code_index.h"

#define UNMAPPED location_of(UINT32_MAX, 0)

struct recorded_process {
    uint32_t pid;
    address_space space;
};

/* A location has room for 32 bits of an offset. So it numbers, from 1, not a file but a window of
 * that size in one. */
struct window {
    uint64_t key; /* the file, then the upper half of the offset */
    uint32_t number;
};

/* Finds places in one process. Neighbouring addresses mostly lie in one mapping. */
struct locator {
    const address_space *space, *kernel;
    struct table *windows;
    struct recorded_mapping last;
    struct window last_window;
};

struct recording recording_new(void)
{
    struct recording recording = {.branches = steps_new(),
                                  .timer_samples = steps_new(),
                                  .windows = TABLE_OF(struct window, key),
                                  .processes = TABLE_OF(struct recorded_process, pid)};
    recording_file(&recording, "", (struct build_id){0});
    return recording;
}

void recording_free(struct recording *recording)
{
    vector_for_each (file, &recording->files)
        free(file->path);
    steps_free(&recording->branches);
    steps_free(&recording->timer_samples);
    table_free(&recording->windows);
    table_for_each (struct recorded_process, process, &recording->processes)
        vector_free(&process->space);
    vector_free(&recording->kernel);
    vector_free(&recording->files);
    string_pool_free(&recording->file_keys);
    table_free(&recording->processes);
}

uint32_t recording_file(struct recording *recording, const char *path, struct build_id build_id)
{
    static const char deleted[] = " (deleted)";
    size_t length = strlen(path);
    if (length > strlen(deleted) && !strcmp(path + length - strlen(deleted), deleted))
        length -= strlen(deleted);
    if (starts_with(path, RECORDED_VMLINUX)) /* a symbol's name follows */
        length = strlen(RECORDED_VMLINUX);
    auto_free char *key = string_format("%s %.*s", build_id_hex(&build_id).text, (int)length, path);
    uint32_t number = string_pool_add(&recording->file_keys, key, strlen(key));
    if (number == recording->files.count)
        vector_push(&recording->files, {string_format("%.*s", (int)length, path), build_id});
    recording->files.items[number].lacks_head |= !strcmp(path, RECORDED_VMLINUX "_stext");
    return number;
}

static address_space *space_of(struct recording *recording, uint32_t pid)
{
    return &((struct recorded_process *)table_insert(&recording->processes, &pid, NULL))->space;
}

static struct error *check_limits(const struct recording *recording, const address_space *space)
{
    if (recording->mappings <= RECORDING_MAX_MAPPINGS &&
        space->count <= RECORDING_MAX_PROCESS_MAPPINGS)
        return NULL;
    return error_cure(error_new("more mappings than the limits of %d in one process and %d in all",
                                RECORDING_MAX_PROCESS_MAPPINGS, RECORDING_MAX_MAPPINGS),
                      "Record fewer processes, or for a shorter time.");
}

/* The "offset" of vmlinux is where its code starts. A module's size covers its data too, which lies
 * elsewhere, so it must not hide the next module. */
static struct error *map_kernel(struct recording *recording, struct recorded_mapping mapping)
{
    struct recorded_file *file = &recording->files.items[mapping.file];
    if (starts_with(file->path, "[guest."))
        return NULL;
    file->is_kernels = true;
    mapping.runtime_start = MAX(mapping.runtime_start, mapping.file_offset);
    mapping.file_offset = 0;
    address_space *space = &recording->kernel;
    size_t next = count_up_to(space->items, space->count, runtime_start, mapping.runtime_start);
    if (next < space->count)
        mapping.runtime_end = MIN(mapping.runtime_end, space->items[next].runtime_start);
    address_space_map(space, mapping);
    return check_limits(recording, space);
}

struct error *recording_map(struct recording *recording, uint32_t pid,
                            struct recorded_mapping mapping)
{
    if (mapping.runtime_start >= FIRST_KERNEL_ADDRESS ||
        !strcmp(recording->files.items[mapping.file].path, RECORDED_VMLINUX))
        return map_kernel(recording, mapping);
    address_space *space = space_of(recording, pid);
    if (pid == RECORDING_ANY_PROCESS && space->count + 2 > RECORDING_MAX_PROCESS_MAPPINGS)
        recording_exec(recording, pid); /* most of them belong to processes that have ended */
    recording->mappings -= space->count;
    address_space_map(space, mapping);
    recording->mappings += space->count;
    return check_limits(recording, space);
}

struct error *recording_fork(struct recording *recording, uint32_t parent, uint32_t child)
{
    if (parent == child)
        return NULL; /* a thread */
    recording_exec(recording, child);
    const address_space inherited = *space_of(recording, parent);
    address_space *space = space_of(recording, child);
    vector_for_each (mapping, &inherited)
        vector_push(space, *mapping);
    recording->mappings += space->count;
    return check_limits(recording, space);
}

void recording_exec(struct recording *recording, uint32_t pid)
{
    address_space *space = space_of(recording, pid);
    recording->mappings -= space->count;
    vector_free(space);
}

bool recording_has_process(const struct recording *recording, uint32_t pid)
{
    return table_find(&recording->processes, &pid);
}

static void drop_samples(struct recording *recording)
{
    steps_free(&recording->branches);
    steps_free(&recording->timer_samples);
    recording->branches = steps_new();
    recording->timer_samples = steps_new();
    vector_for_each (file, &recording->files)
        file->traces = file->hits = 0;
    struct recording_totals *totals = &recording->totals;
    *totals =
        (struct recording_totals){.of_other_events = totals->of_other_events + totals->samples};
}

bool recording_wants(struct recording *recording, struct sampled_event event, bool has_branches)
{
    struct recording_totals *totals = &recording->totals;
    if (!*event.name)
        return true;
    event.use = has_branches ? EVENT_WITH_BRANCHES : event.use;
    bool is_other = *totals->event.name && strcmp(event.name, totals->event.name) != 0;
    if (is_other && event.use <= totals->event.use) {
        totals->of_other_events++;
        return false;
    }
    if (is_other)
        drop_samples(recording);
    if (event.use >= totals->event.use)
        totals->event = event;
    return true;
}

static struct locator locator_of(struct recording *recording, uint32_t pid)
{
    static const address_space nothing;
    const struct recorded_process *process = table_find(&recording->processes, &pid);
    struct locator locator = {process ? &process->space : &nothing, &recording->kernel,
                              &recording->windows};
    if (pid == RECORDING_ANY_PROCESS && recording->files.count == 1)
        locator.last.runtime_end = FIRST_KERNEL_ADDRESS;
    return locator;
}

static struct recorded_place locate(struct locator *locator, uint64_t runtime_address)
{
    struct recorded_mapping *last = &locator->last;
    if (runtime_address < last->runtime_start || runtime_address >= last->runtime_end) {
        const struct recorded_mapping *found = address_space_find(
            runtime_address < FIRST_KERNEL_ADDRESS ? locator->space : locator->kernel,
            runtime_address);
        if (!found)
            return (struct recorded_place){RECORDING_NO_FILE};
        *last = *found;
    }
    return (struct recorded_place){last->file,
                                   runtime_address - last->runtime_start + last->file_offset};
}

static location location_at(struct locator *locator, struct recorded_place place)
{
    if (place.file == RECORDING_NO_FILE)
        return UNMAPPED;
    uint64_t key = (uint64_t)place.file << 32 | place.file_offset >> 32;
    struct window *last = &locator->last_window;
    if (!last->number || last->key != key) {
        struct window *window = table_insert(locator->windows, &key, NULL);
        window->number = window->number ?: (uint32_t)locator->windows->count;
        *last = *window;
    }
    return location_of(last->number, (uint32_t)place.file_offset);
}

struct recorded_place recording_place(const struct recording *recording, uint64_t in_steps)
{
    if (in_steps == UNMAPPED)
        return (struct recorded_place){RECORDING_NO_FILE};
    uint64_t key =
        ((const struct window *)recording->windows.entries)[location_file(in_steps) - 1].key;
    return (struct recorded_place){(uint32_t)(key >> 32), key << 32 | location_offset(in_steps)};
}

/* The totals tell of the ranges that are dropped in any file, not only in those that are wanted. */
static bool keeps_range(struct recording_totals *totals, struct recorded_place start,
                        struct recorded_place end)
{
    if (start.file == RECORDING_NO_FILE || end.file == RECORDING_NO_FILE)
        return false;
    if (start.file != end.file)
        totals->impossible++;
    else if (start.file_offset > end.file_offset)
        totals->reversed++;
    else
        return true;
    return false;
}

void recording_add_branches(struct recording *recording, uint32_t pid,
                            const struct address_pair *records, size_t count)
{
    struct locator locator = locator_of(recording, pid);
    struct trace_walk walk = steps_begin_trace(&recording->branches, NO_LOCATION, 1);
    struct recorded_place to = {RECORDING_NO_FILE};
    recording->totals.samples++;
    recording->totals.records += count;
    while (count--) {
        struct address_pair record = records[count];
        if (!record.from && !record.to) {
            recording->totals.empty++;
            to.file = RECORDING_NO_FILE;
            steps_add_branch(&walk, record, 0, false);
            continue;
        }
        struct recorded_place from = locate(&locator, record.from);
        if (!keeps_range(&recording->totals, to, from))
            walk.start = NO_LOCATION;
        to = locate(&locator, record.to);
        /* For a program, a branch into or out of the kernel only ends or starts a range. */
        bool crosses = (record.from ^ record.to) >= FIRST_KERNEL_ADDRESS;
        location source = location_at(&locator, from), target = location_at(&locator, to);
        steps_add_branch(&walk, (struct address_pair){source, crosses ? NO_LOCATION : target}, 0,
                         false);
        if (crosses && record.to >= FIRST_KERNEL_ADDRESS)
            steps_add_branch(&walk, (struct address_pair){NO_LOCATION, target}, 0, false);
        walk.start = target;
        recording->totals.in_kernel += (record.from | record.to) >= FIRST_KERNEL_ADDRESS;
        if (!crosses && to.file != RECORDING_NO_FILE)
            recording->files.items[to.file].hits++;
    }
    if (to.file != RECORDING_NO_FILE)
        recording->files.items[to.file].traces++;
}

void recording_add_timer_sample(struct recording *recording, uint32_t pid, uint64_t runtime_address)
{
    struct locator locator = locator_of(recording, pid);
    struct recorded_place place = locate(&locator, runtime_address);
    recording->totals.samples++;
    recording->totals.in_kernel += runtime_address >= FIRST_KERNEL_ADDRESS;
    if (place.file == RECORDING_NO_FILE)
        return;
    location sampled = location_at(&locator, place);
    struct trace_walk walk = steps_begin_trace(&recording->timer_samples, sampled, 1);
    steps_end_trace(&walk, sampled, 0);
    recording->files.items[place.file].hits++;
}
