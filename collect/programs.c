#include "collect/programs.h"

#include <bpf/bpf.h>
#include <dlfcn.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "arch/arch.h"
#include "base/number.h"
#include "collect/refusal.h"

#include <bpf/portable.skel.h>
#include <bpf/sampler.skel.h>
#include <bpf/with_kernel.skel.h>

enum { ENOTSUPP = 524 }; /* the kernel's own */
enum { OPS_PER_SLOT = 1, SPARE_MACHINES = 4, LOG_BYTES = 1 << 20, LOG_STATISTICS = 4 };

const void *programs_image(enum program_build build, size_t *size)
{
    return build == PROGRAMS_PORTABLE      ? portable_bpf__elf_bytes(size)
           : build == PROGRAMS_WITH_KERNEL ? with_kernel_bpf__elf_bytes(size)
                                           : sampler_bpf__elf_bytes(size);
}

uint32_t programs_machine_count(double budget, uint32_t online, uint32_t possible)
{
    return MIN(possible, SPARE_MACHINES + (uint32_t)(2 * budget * online));
}

static struct channels plan_channels(enum source source, struct program_sizes sizes)
{
    uint32_t code_bytes = sizes.code_bytes ?: 24 << 20;
    double budget = sizes.budget > 0 ? sizes.budget : 0.5;
    uint32_t slot_count = 1;
    size_t bytes_per_slot = sizeof(struct index_slot) + OPS_PER_SLOT * sizeof(struct uop);
    while (source == SOURCE_RUNAHEAD && (size_t)2 * slot_count * bytes_per_slot <= code_bytes)
        slot_count *= 2;
    size_t op_bytes = code_bytes - slot_count * sizeof(struct index_slot);
    uint32_t cpu_count = (uint32_t)MAX(1, libbpf_num_possible_cpus());
    uint32_t machine_count =
        sizes.machine_for_each_cpu
            ? cpu_count
            : programs_machine_count(budget, (uint32_t)get_nprocs(), cpu_count);
    uint32_t own_ops = slot_count > 1 ? machine_count * OWN_OPS : 0;
    return (struct channels){
        .source = source,
        .cpu_count = cpu_count,
        .machine_count = machine_count,
        .slot_count = slot_count,
        .first_shared_op = own_ops,
        .op_count = own_ops ? own_ops + (uint32_t)(op_bytes / sizeof(struct uop)) : 1,
    };
}

/* Every 64-bit process has the same vDSO as this one. */
static uint32_t vdso_offset(const char *name)
{
    auto_free char *symbol = string_format("%s%s", arch_native()->vdso_prefix, name);
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    uintptr_t function = vdso ? (uintptr_t)dlsym(vdso, symbol) : 0;
    return function ? (uint32_t)(function - getauxval(AT_SYSINFO_EHDR)) : 0;
}

static struct error *fix_settings(struct bpf_object *object, const struct channels *channels,
                                  uint32_t ring_bytes)
{
    struct stat pid_namespace;
    if (stat("/proc/self/ns/pid", &pid_namespace))
        return error_cure(error_system(errno, "cannot read /proc/self/ns/pid"), "Mount /proc.");
    struct fixed_settings settings = {
        .ring_wake_bytes = ring_bytes / 4,
        .pid_namespace = (uint32_t)pid_namespace.st_ino,
        .page_shift = (uint32_t)__builtin_ctzl((unsigned long)sysconf(_SC_PAGESIZE)),
        .machine_count = channels->machine_count,
        .slot_mask = channels->slot_count - 1,
        .clock_calls = {[CALL_CLOCK_GETTIME] = vdso_offset("clock_gettime"),
                        [CALL_GETTIMEOFDAY] = vdso_offset("gettimeofday")},
    };
    struct bpf_map *map = bpf_object__find_map_by_name(object, ".rodata.settings");
    int failure = bpf_map__set_initial_value(map, &settings, sizeof settings);
    if (!failure && arch_native()->read_cpu_constants) {
        struct cpu_constants constants = arch_native()->read_cpu_constants();
        failure = bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata.cpu"),
                                             &constants, sizeof constants);
    }
    return failure ? error_system(-failure, "cannot set up the BPF programs") : NULL;
}

static struct error *load_with_maps(struct bpf_object *object, struct channels *channels,
                                    struct program_sizes sizes, const char *log)
{
    uint32_t ring_bytes = sizes.ring_bytes ?: 4 << 20;
    const struct {
        const char *name;
        uint32_t entries;
        int *fd;
    } maps[] = {
        {"ring", ring_bytes, &channels->fds[CHANNEL_RING]},
        {"controls", 1, &channels->fds[CHANNEL_CONTROLS]},
        {"cpus", channels->cpu_count, &channels->fds[CHANNEL_CPUS]},
        {"ops", channels->op_count, &channels->fds[CHANNEL_OPS]},
        {"slots", channels->slot_count, &channels->fds[CHANNEL_SLOTS]},
        {"files", sizes.max_files ?: 4096, &channels->fds[CHANNEL_FILES]},
        {"excluded", PROGRAM_SET_SIZE, &channels->fds[CHANNEL_EXCLUDED]},
        {"well_sampled", PROGRAM_SET_SIZE, &channels->fds[CHANNEL_WELL_SAMPLED]},
        {"machines", channels->machine_count + 1, &(int){0}},
    };
    TRY(fix_settings(object, channels, ring_bytes));
    for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
        bpf_map__set_max_entries(bpf_object__find_map_by_name(object, maps[i].name),
                                 maps[i].entries);
    int failure = bpf_object__load(object);
    if (failure)
        return load_refusal(-failure, log);
    for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
        *maps[i].fd = bpf_object__find_map_fd_by_name(object, maps[i].name);
    return NULL;
}

static struct error *run_once(const struct bpf_program *program, uint32_t *result)
{
    struct bpf_test_run_opts run = {.sz = sizeof run};
    if (bpf_prog_test_run_opts(bpf_program__fd(program), &run))
        return errno == ENOTSUPP ? old_kernel_refusal() : sampling_refusal(errno, "run BPF");
    *result = run.retval;
    return NULL;
}

/* See bpf/page_reads.h. */
static struct error *find_direct_map(const struct programs *programs,
                                     const struct bpf_program *finder)
{
    uint64_t word = (uint64_t)arc4random() << 32 | arc4random();
    programs->arrays.controls->identify_address = (uintptr_t)&word;
    for (uint32_t goes_on = true; goes_on;)
        TRY(run_once(finder, &goes_on));
    return NULL;
}

/* See bpf/kernel_mode/survey.h. */
static struct error *survey_kernel(const struct programs *programs,
                                   const struct bpf_program *survey)
{
    TRY(run_once(survey, &(uint32_t){0}));
    return programs->arrays.controls->kernel_reach == KERNEL_HIDES_SYMBOLS
               ? hidden_symbols_refusal()
               : NULL;
}

struct error *programs_load(struct programs *programs, const void *image, size_t size,
                            const char *name, enum source source, struct program_sizes sizes)
{
    bool is_debugging = getenv("SPROFD_DEBUG");
    if (!is_debugging)
        libbpf_set_print(NULL);
    auto_free char *log = memory_new(LOG_BYTES, 1);
    struct bpf_object_open_opts options;
    memset(&options, 0, sizeof options); /* libbpf checks the padding too */
    options.sz = sizeof options;
    options.object_name = "sprofd";
    if (!is_debugging) {
        options.kernel_log_buf = log;
        options.kernel_log_size = LOG_BYTES;
    }
    struct bpf_object *object = programs->object = bpf_object__open_mem(image, size, &options);
    if (!object)
        return sampling_refusal(errno, "open the BPF programs");
    struct bpf_program *tick = bpf_object__find_program_by_name(object, name);
    struct bpf_program *identify = bpf_object__find_program_by_name(object, "identify");
    struct bpf_program *finder = source == SOURCE_RUNAHEAD
                                     ? bpf_object__find_program_by_name(object, "find_direct_map")
                                     : NULL;
    struct bpf_program *survey = bpf_object__find_program_by_name(object, "survey_kernel");
    for (struct bpf_program *each = NULL; (each = bpf_object__next_program(object, each));) {
        bpf_program__set_autoload(each, each == tick || each == identify || each == finder ||
                                            each == survey);
        bpf_program__set_log_level(each, is_debugging ? 0 : LOG_STATISTICS);
    }

    struct channels channels = plan_channels(source, sizes);
    TRY(load_with_maps(object, &channels, sizes, log));
    TRY(run_once(identify, &(uint32_t){0})); /* Linux 5.8 and 5.9 load it, but cannot run it */
    programs->tick_fd = bpf_program__fd(tick);
    channels.fds[CHANNEL_IDENTIFY] = bpf_program__fd(identify);
    TRY(shared_arrays_map(&programs->arrays, &channels));
    if (survey)
        TRY(survey_kernel(programs, survey));
    return finder ? find_direct_map(programs, finder) : NULL;
}

void programs_unload(struct programs *programs)
{
    shared_arrays_unmap(&programs->arrays);
    bpf_object__close(TAKE(programs->object));
}
