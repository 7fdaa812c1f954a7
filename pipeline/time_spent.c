#include "pipeline/time_spent.h"

#include "base/number.h"
#include "base/string_pool.h"
#include "counts/outside.h"

/* Rounding would do more harm than so small a correction does good. */
#define LEAST_CORRECTION 1.1

static const char *name_of(const struct sampled_build *build)
{
    return outside_name(&build->id) ?: basename(build_path(build));
}

static int compare_files(const void *left, const void *right)
{
    const struct file_time *a = left, *b = right;
    return a->cpu_ns != b->cpu_ns ? ORDER(b->cpu_ns, a->cpu_ns) : strcmp(a->name, b->name);
}

struct time_spent time_spent_of(const build_list *totals, const build_list *builds)
{
    struct time_spent time = {0};
    SCOPED(string_pool_free) struct string_pool names = {0};
    vector_for_each (build, totals) {
        uint32_t position = string_pool_add(&names, name_of(build), strlen(name_of(build)));
        struct file_time *file = position < time.files.count
                                     ? &time.files.items[position]
                                     : vector_push(&time.files, {name_of(build)});
        file->cpu_ns = saturating_add(file->cpu_ns, build->cpu_ns);
        time.cpu_ns += (double)build->cpu_ns;
    }
    vector_sort(&time.files, compare_files);
    vector_for_each (build, builds) {
        const struct file_time *file = build->role ? time_of_build(&time, build) : NULL;
        if (file)
            time.files.items[file - time.files.items].is_used = true;
    }
    vector_for_each (file, &time.files) {
        file->share = (double)file->cpu_ns / MAX(time.cpu_ns, 1);
        time.used_share += file->is_used ? file->share : 0;
    }
    return time;
}

void time_spent_free(struct time_spent *time)
{
    vector_free(&time->files);
}

const struct file_time *time_of_build(const struct time_spent *time,
                                      const struct sampled_build *build)
{
    vector_for_each (file, &time->files)
        if (!strcmp(file->name, name_of(build)))
            return file;
    return NULL;
}

struct error *left_out_warning(const struct file_time *file, const struct error *cause)
{
    struct error *warning = error_new("warning: the profile lacks %s, with %.0f%% of the time: %s",
                                      file->name, 100 * file->share, cause->message);
    return cause->cure ? error_cure(warning, "%s", cause->cure) : warning;
}

static double weight_of(const struct sampled_build *build)
{
    return build->weight > 0 ? build->weight : 1;
}

static bool is_used_build_of(const struct file_time *file, const struct sampled_build *build)
{
    return build->role != BUILD_UNUSED && !strcmp(file->name, name_of(build));
}

/* The CPU time that each of the file's samples stands for, or 0 if that is unknown. */
static double time_per_sample(const struct file_time *file, const build_list *builds)
{
    double samples = 0;
    vector_for_each (build, builds)
        if (is_used_build_of(file, build))
            samples += (double)build->traces * weight_of(build);
    return samples > 0 ? (double)file->cpu_ns / samples : 0;
}

void weigh_files(const struct time_spent *time, build_list *builds)
{
    double unit_ns = 0;
    vector_for_each (file, &time->files) {
        double sample_ns = file->is_used ? time_per_sample(file, builds) : 0;
        unit_ns = unit_ns > 0 ? unit_ns : sample_ns;
        if (sample_ns == 0 || MAX(sample_ns / unit_ns, unit_ns / sample_ns) < LEAST_CORRECTION)
            continue;
        vector_for_each (build, builds)
            if (is_used_build_of(file, build))
                build->weight = weight_of(build) * sample_ns / unit_ns;
    }
}
