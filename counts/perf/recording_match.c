#include "counts/perf/recording_match.h"

#include <errno.h>
#include <inttypes.h>

#include "arch/arch.h"
#include "base/number.h"
#include "elf/kernel.h"

enum { MOST_FILES_LISTED = 8 };

/* From the worst to the best. Only the files that match best are taken. */
enum match { NO_MATCH, OTHER_BUILD, SAME_NAME, SAME_PATH, SAME_BUILD };

static bool has_same_name(const struct recorded_file *file, const struct elf_file *binary,
                          const char *real_path)
{
    if (file->is_kernels || is_kernel_file(binary))
        return file->is_kernels && is_kernel_file(binary) &&
               (is_kernel_image(binary) ? !strcmp(file->path, RECORDED_VMLINUX)
                                        : names_same_module(file->path, real_path));
    const char *name = basename(file->path);
    return !*file->path || !strcmp(name, basename(binary->path)) ||
           !strcmp(name, basename(real_path));
}

static enum match match_of(const struct recorded_file *file, const struct elf_file *binary,
                           const char *real_path)
{
    /* perf keeps 20 bytes of an id at most, and older versions pad shorter ones with zeroes. */
    if (file->build_id.size && binary->build_id.size &&
        !memcmp(file->build_id.bytes, binary->build_id.bytes, file->build_id.size))
        return SAME_BUILD;
    if (!has_same_name(file, binary, real_path))
        return NO_MATCH;
    if (file->build_id.size)
        return OTHER_BUILD;
    return strcmp(file->path, real_path) ? SAME_NAME : SAME_PATH;
}

static int compare_hits(const void *left, const void *right)
{
    const struct recorded_file *a = left, *b = right;
    return a->hits != b->hits ? ORDER(b->hits, a->hits) : strcmp(a->path, b->path);
}

/* Such as "40 samples with 1280 branch records, in /bin/a (75%), /lib/b.so (25%)". */
static char *describe(const struct recording *recording)
{
    SCOPED(vector_free) VECTOR(struct recorded_file) files = {0};
    uint64_t hits = 0;
    vector_for_each (file, &recording->files)
        if (file->hits)
            hits += vector_push(&files, *file)->hits;
    vector_sort(&files, compare_hits);

    char *text =
        string_format("%" PRIu64 " samples with %" PRIu64 " branch records, in%s",
                      recording->totals.samples, recording->totals.records, hits ? "" : " no file");
    for (size_t i = 0; hits && i < MIN(files.count, MOST_FILES_LISTED); i++) {
        auto_free char *start = text;
        const char *path = *files.items[i].path ? files.items[i].path : "an unnamed file";
        text = string_format("%s%s %s (%.0f%%)", start, i ? "," : "", path,
                             100.0 * (double)files.items[i].hits / (double)hits);
    }
    if (files.count <= MOST_FILES_LISTED)
        return text;
    auto_free char *start = text;
    return string_format("%s and %zu more", start, files.count - MOST_FILES_LISTED);
}

static struct error *no_match(const struct recording *recording, const struct elf_file *binary)
{
    auto_free char *content = describe(recording);
    struct error *error =
        binary ? error_new("it has no sample in %s; it holds %s", binary->path, content)
               : error_new("no binary is named; the recording holds %s", content);
    error->code = ENODATA;
    if (binary && is_kernel_file(binary))
        return error_cure(error, "Record as root, and give 'perf script' --show-mmap-events.");
    return error_cure(error, "Name the sampled file with --binary, under the name it had then.");
}

/* The recorded files that are the binary. */
struct selection {
    const struct recording *recording;
    const struct elf_file *binary;
    const bool *is_selected; /* by file */
    struct counts_part *part;
};

static struct code_place resolve(void *context, uint64_t in_steps)
{
    const struct selection *selection = context;
    const struct elf_file *binary = selection->binary;
    struct recorded_place place = recording_place(selection->recording, in_steps);
    if (place.file == RECORDING_NO_FILE || !selection->is_selected[place.file])
        return (struct code_place){0};
    const struct recorded_file *file = &selection->recording->files.items[place.file];
    const struct elf_segment *code = elf_first_code_segment(binary);
    if (file->is_kernels && code)
        place.file_offset += code->elf_address;
    if (file->lacks_head && arch_of(binary->machine))
        place.file_offset += arch_of(binary->machine)->kernel_head_bytes;
    bool is_address = !*file->path || file->is_kernels;
    const struct elf_segment *segment = is_address
                                            ? elf_segment_at_address(binary, place.file_offset)
                                            : elf_segment_at_offset(binary, place.file_offset);
    if (!segment || !segment->executable)
        return (struct code_place){0};
    uint64_t elf_address =
        is_address ? place.file_offset : elf_address_in(segment, place.file_offset);
    if (elf_address == COUNTS_OUTSIDE)
        return (struct code_place){0};
    return (struct code_place){place.file, binary, segment, elf_address, selection->part};
}

/* A recording's ranges are all held against the code later, and those that fail are reported. */
static void keep_range(void *context, const struct code_place *start, const struct code_place *end,
                       uint64_t count)
{
    const struct selection *selection = context;
    counts_bump(&selection->part->ranges, start->elf_address, end->elf_address, count);
}

/* Returns whether there were any samples. */
static bool add_selected(struct selection selection, uint64_t traces, struct counts *counts)
{
    const struct recording *recording = selection.recording;
    bool has_branches = recording->totals.records;
    SCOPED(counts_free) struct counts found = {0};
    struct counts_part *part = counts_part(&found, has_branches ? SOURCE_HARDWARE : SOURCE_IP, 0);
    selection.part = part;
    steps_count(has_branches ? &recording->branches : &recording->timer_samples,
                &(struct step_resolver){resolve, keep_range, &selection});
    part->traces = traces;
    if (!has_branches)
        table_for_each (const struct pair_count, sample, &part->ranges)
            part->traces += sample->count;
    counts_add(counts, &found);
    return has_branches ? part->branches.count : part->ranges.count;
}

static struct error *check_match(const struct recorded_file *file, enum match match,
                                 const struct recorded_file *earlier, const struct elf_file *binary)
{
    if (match == OTHER_BUILD)
        return error_cure(error_new("its %s has build id %s, and %s is another build", file->path,
                                    build_id_hex(&file->build_id).text, binary->path),
                          "Name the very build that was recorded.");
    if (match == SAME_NAME && earlier)
        return error_cure(
            error_new("%s could be its %s or its %s", binary->path, earlier->path, file->path),
            "Name the binary by its recorded path, or convert the perf.data, which has build ids.");
    return NULL;
}

struct error *recording_match(const struct recording *recording, const struct elf_file *binary,
                              struct counts *counts)
{
    if (!binary)
        return no_match(recording, NULL);
    auto_free char *resolved = realpath(binary->path, NULL);
    const char *real_path = resolved ? resolved : binary->path;
    enum match best = NO_MATCH;
    vector_for_each (file, &recording->files)
        if (file->hits)
            best = MAX(best, match_of(file, binary, real_path));

    auto_free bool *is_selected = memory_new(recording->files.count, sizeof *is_selected);
    uint64_t traces = 0;
    const struct recorded_file *earlier = NULL;
    vector_for_each (file, &recording->files) {
        if (best == NO_MATCH || !file->hits || match_of(file, binary, real_path) != best)
            continue;
        TRY(check_match(file, best, earlier, binary));
        is_selected[file - recording->files.items] = true;
        traces += file->traces;
        earlier = file;
    }
    return earlier &&
                   add_selected((struct selection){recording, binary, is_selected}, traces, counts)
               ? NULL
               : no_match(recording, binary);
}
