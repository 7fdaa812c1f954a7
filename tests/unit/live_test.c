/* Run-ahead in the kernel, on running programs, checked trace by trace. */
#include "tests/unit/check.h"

#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/number.h"
#include "collect/collector.h"
#include "collect/sampler.h"
#include "tests/unit/harness.h"
#include "tests/unit/mappings.h"
#include "tests/unit/stepper.h"

enum { UNAVAILABLE = 77 };

static uint64_t wanted_traces = 1500;

struct live {
    pid_t pid;
    mapping_list mappings;
    location marks[2]; /* the two places that the subject prints */
    struct sampler *sampler;
    struct collector *collector;
    VECTOR(struct branch) truth;
    void (*check)(struct live *, const struct branch *branches, uint32_t count, location start);
    bool is_portable, is_unguarded;
    uint64_t traces_before_signal;
    uint64_t faults, matches, clock_calls;
};

static void live_free(struct live *live)
{
    if (live->pid) {
        kill(live->pid, SIGKILL);
        waitpid(live->pid, NULL, 0);
    }
    collector_free(live->collector);
    sampler_free(live->sampler);
    vector_free(&live->mappings);
    vector_free(&live->truth);
}

/* Here files are numbered by their inodes. */
static location place_of(const struct live *live, uint64_t runtime_address)
{
    const struct mapping *mapping = mapping_at(&live->mappings, runtime_address);
    assert_non_null(mapping);
    if (!mapping->inode)
        return NO_LOCATION; /* the vDSO, within which no branch is recorded */
    return location_of((uint32_t)mapping->inode,
                       (uint32_t)(runtime_address - mapping->start + mapping->file_offset));
}

static location renumbered(const struct live *live, location place)
{
    const struct code_file *file = collector_file(live->collector, location_file(place));
    return location_of(file ? (uint32_t)file->key.inode : 0, location_offset(place));
}

/* False if the subject says that it cannot run here. */
static bool start_subject(struct live *live, const char *name, const char *first,
                          const char *second)
{
    auto_free char *self = realpath("/proc/self/exe", NULL);
    auto_free char *path = string_format("%s/../subjects/%s", dirname(self), name);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    if (!(live->pid = fork())) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        execl(path, path, first, second, NULL);
        _exit(127);
    }
    close(ends[1]);
    auto_fclose FILE *output = fdopen(ends[0], "r");
    uint64_t marks[2];
    if (fscanf(output, "%" SCNx64 " %" SCNx64, &marks[0], &marks[1]) != 2) {
        int status = 0;
        waitpid(live->pid, &status, 0);
        live->pid = 0;
        assert_int_equal(WEXITSTATUS(status), UNAVAILABLE);
        return false;
    }
    live->mappings = read_mappings(live->pid);
    for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
        live->marks[i] = place_of(live, marks[i]);
    return true;
}

static void want_file(void *context, const struct file_request *request)
{
    collector_fetch_file(((struct live *)context)->collector, request);
}

static void see_trace(void *context, const struct trace *trace)
{
    struct live *live = context;
    struct branch branches[MAX_BRANCHES];
    for (uint32_t i = 0; i < trace->branch_count; i++)
        branches[i] = (struct branch){renumbered(live, trace->branches[i].from),
                                      renumbered(live, trace->branches[i].to)};
    live->check(live, branches, trace->branch_count, renumbered(live, trace->start));
}

static const struct statistics *sample(struct live *live, uint32_t code_bytes, int signal)
{
    struct sampler_settings settings = {true, SOURCE_RUNAHEAD,
                                        .sizes = {code_bytes, .is_portable = live->is_portable}};
    assert_ok(sampler_new(&settings, &live->sampler));
    if (live->is_unguarded) {
        SCOPED(shared_arrays_unmap) struct shared_arrays arrays = {0};
        assert_ok(shared_arrays_map(&arrays, sampler_channels(live->sampler)));
        arrays.controls->guards_reads = false;
    }
    assert_ok(collector_new(sampler_channels(live->sampler),
                            &(struct collector_settings){want_file, see_trace, live},
                            &live->collector));
    sampler_set_period(live->sampler,
                       MAX(251 * MICROSECOND, 8 * sampler_interrupt_ns(live->sampler)));
    assert_ok(sampler_watch_processes(live->sampler, &(pid_list){&live->pid, 1}, 1, false));
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + 60 * SECOND * test_effort();
    while (collector_statistics(live->collector)->traces < wanted_traces * test_effort()) {
        assert_true(clock_ns(CLOCK_MONOTONIC) < deadline_ns);
        if (collector_statistics(live->collector)->traces >= live->traces_before_signal)
            kill(live->pid, signal);
        usleep(200);
        collector_poll(live->collector);
    }
    sampler_stop(live->sampler);
    return collector_statistics(live->collector);
}

static void learn_one_round(struct live *live)
{
    struct stepper stepper;
    stepper_attach(&stepper, live->pid);
    for (unsigned starts = 0; starts < 2;) {
        location from = place_of(live, stepper.registers.rip);
        if (!stepper_step(&stepper))
            continue;
        location to = place_of(live, stepper.registers.rip);
        if (starts && (from || to))
            vector_push(&live->truth, {from, to});
        starts += to == live->marks[0];
    }
    stepper_detach(&stepper);
}

static void check_is_a_true_stretch(struct live *live, const struct branch *branches,
                                    uint32_t count, location start)
{
    const struct branch *truth = live->truth.items;
    size_t length = live->truth.count;
    if (!count || start == live->marks[1]) /* in the signal handler, which is a lone return */
        return;
    for (size_t first = 0; first < length; first++) {
        uint32_t same = 0;
        while (same < count && !memcmp(&branches[same], &truth[(first + same) % length], 16))
            same++;
        if (same == count && truth[(first + length - 1) % length].to <= start &&
            start <= branches[0].from) {
            live->matches += count;
            for (uint32_t i = 0; i < count; i++)
                live->clock_calls += !branches[i].from;
            return;
        }
    }
    live->faults++;
}

static const struct statistics *check_periodic(struct live *live, const char *mode,
                                               uint32_t code_bytes, int signal)
{
    assert_true(start_subject(live, "periodic", mode, NULL));
    learn_one_round(live);
    live->check = check_is_a_true_stretch;
    const struct statistics *statistics = sample(live, code_bytes, signal);
    print_message("%" PRIu64 " branches in %" PRIu64 " traces\n", live->matches,
                  statistics->traces);
    assert_int_equal(live->faults, 0);
    assert_true(live->matches > wanted_traces);
    return statistics;
}

TEST(every_trace_is_an_exact_stretch_of_what_the_program_does)
{
    skip_without_root();
    SCOPED(live_free) struct live live = {0};
    const struct statistics *statistics = check_periodic(&live, NULL, 0, 0);
    assert_true(live.matches > 20 * statistics->traces);
    assert_true(live.clock_calls > 0);
    assert_true(statistics->locked_ticks < statistics->ticks / 10);
}

TEST(traces_stay_exact_among_threads)
{
    skip_without_root();
    SCOPED(live_free) struct live live = {0};
    const struct statistics *statistics = check_periodic(&live, "threads", 0, 0);
    assert_int_equal(statistics->locked_ticks >= statistics->traces,
                     sampler_thread_guard(live.sampler) == GUARD_LOCK);
}

TEST(traces_stay_exact_through_the_page_tables)
{
    skip_without_root();
    SCOPED(live_free) struct live live = {.is_portable = true};
    const struct statistics *statistics = check_periodic(&live, "threads", 0, 0);
    assert_int_equal(sampler_thread_guard(live.sampler), GUARD_PAGE_TABLES);
    assert_true(live.matches > 20 * statistics->traces);
}

static void add_timer_samples(void *samples, const struct drained_counts *drained)
{
    vector_for_each (part, &drained->counts->parts)
        if (drained->file && part->source == SOURCE_IP)
            *(uint64_t *)samples += part->traces;
}

TEST(threads_get_timer_samples_where_reads_cannot_be_guarded)
{
    skip_without_root();
    SCOPED(live_free) struct live live = {.check = check_is_a_true_stretch, .is_unguarded = true};
    assert_true(start_subject(&live, "periodic", "threads", NULL));
    const struct statistics *statistics = sample(&live, 0, 0);
    assert_true(statistics->drops[DROP_UNGUARDED] >= statistics->traces);
    assert_int_equal(statistics->branches, 0);
    uint64_t samples = 0;
    collector_drain(live.collector, add_timer_samples, &samples);
    assert_true(samples > wanted_traces / 2);
}

TEST(the_portable_programs_of_the_other_sources_load)
{
    skip_without_root();
    size_t size = 0;
    const void *image = programs_image(PROGRAMS_PORTABLE, &size);
    const char *names[] = {[SOURCE_HARDWARE] = "sample_hardware", [SOURCE_IP] = "sample_ip"};
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        SCOPED(programs_unload) struct programs programs = {0};
        if (names[source])
            assert_ok(programs_load(&programs, image, size, names[source], source,
                                    (struct program_sizes){0}));
    }
}

TEST(traces_stay_exact_among_signals)
{
    skip_without_root();
    SCOPED(live_free) struct live live = {0};
    check_periodic(&live, "signals", 0, SIGUSR1);
}

TEST(traces_stay_exact_while_a_small_cache_keeps_being_emptied)
{
    skip_without_root();
    SCOPED(live_free) struct live live = {0};
    assert_true(check_periodic(&live, NULL, 48 << 10, 0)->times_emptied > 3);
}

/* A trace may start just after the real CPU has read the word. Any later sight of it is a read. */
static void check_word_is_unread(struct live *live, const struct branch *branches, uint32_t count,
                                 location start)
{
    (void)start;
    for (uint32_t i = 1; i < count; i++) {
        live->matches += branches[i].to == live->marks[0];
        live->faults += branches[i].to == live->marks[1];
    }
}

static void check_guarded(const char *kind, const char *way, bool is_portable)
{
    skip_without_root();
    SCOPED(live_free)
    struct live live = {.check = check_word_is_unread, .is_portable = is_portable};
    if (!start_subject(&live, "guarded", kind, way))
        skip_because("this kernel does not offer such memory");
    const struct statistics *statistics = sample(&live, 0, 0);
    print_message("%" PRIu64 " ticks, of which %" PRIu64 " met a change of mappings\n",
                  statistics->ticks, statistics->drops[DROP_MAPPINGS_BUSY]);
    assert_int_equal(live.faults, 0);
    assert_true(statistics->ends[END_CONDITION] > 10); /* it was met, */
    assert_true(live.matches > wanted_traces);         /* and plain memory there was read */
}

TEST(a_perf_ring_buffer_over_hot_data_is_never_read)
{
    check_guarded("perf", "mmap", false);
    check_guarded("perf", "mremap", false);
}

TEST(a_perf_ring_buffer_that_another_thread_maps_is_never_read)
{
    check_guarded("perf", "thread", false);
}

TEST(secret_memory_over_hot_data_is_never_read)
{
    check_guarded("secret", "mmap", false);
    check_guarded("secret", "mremap", false);
    check_guarded("secret", "thread", false);
}

TEST(guarded_memory_is_never_read_through_the_page_tables)
{
    check_guarded("perf", "thread", true);
    check_guarded("secret", "thread", true);
}

/* The subject moves its base only once ticks have come to rely on it. */
static void check_moved_base(const char *subject, const char *way, const char *crowd)
{
    skip_without_root();
    SCOPED(live_free)
    struct live live = {.check = check_word_is_unread, .traces_before_signal = wanted_traces / 3};
    if (!start_subject(&live, subject, way, crowd))
        skip_because("user code cannot set its thread's base here");
    const struct statistics *statistics = sample(&live, 0, SIGUSR1);
    assert_int_equal(live.faults, 0);
    assert_true(statistics->ends[END_CONDITION] > wanted_traces / 10);
    assert_int_equal(live.matches > wanted_traces, strcmp(way, "executable") != 0);
}

TEST(an_executable_that_moves_its_thread_local_storage_gives_no_wrong_branch)
{
    check_moved_base("base_mover", "executable", NULL);
}

TEST(a_library_that_moves_thread_local_storage_gives_no_wrong_branch)
{
    check_moved_base("moved_base", "library", NULL);
}

TEST(generated_code_that_moves_thread_local_storage_gives_no_wrong_branch)
{
    check_moved_base("moved_base", "writable", NULL);
    check_moved_base("moved_base", "sealed", NULL);
}

TEST(generated_code_among_many_mappings_gives_no_wrong_branch)
{
    check_moved_base("moved_base", "memfd", "crowded");
}

TEST(a_selector_that_moves_thread_local_storage_gives_no_wrong_branch)
{
    check_moved_base("moved_base", "segment", NULL);
}

TEST(thread_local_storage_is_read_while_a_program_maps_and_unmaps_data)
{
    skip_without_root();
    for (int crowded = 0; crowded < 2; crowded++) {
        SCOPED(live_free) struct live live = {.check = check_word_is_unread};
        if (!start_subject(&live, "moved_base", "library", crowded ? "crowded" : NULL))
            skip_because("user code cannot set its thread's base here");
        const struct statistics *statistics = sample(&live, 0, 0);
        print_message("%" PRIu64 " traces without it\n", statistics->drops[DROP_THREAD_STORAGE]);
        assert_int_equal(live.faults, 0);
        assert_true(statistics->ends[END_CONDITION] < wanted_traces / (crowded ? 2 : 4));
    }
}

/* usage: live_test [PATTERN [TRACES]] */
int main(int count, char **arguments)
{
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    if (count > 2)
        wanted_traces = strtoull(arguments[2], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_trace_is_an_exact_stretch_of_what_the_program_does),
        cmocka_unit_test(traces_stay_exact_among_threads),
        cmocka_unit_test(traces_stay_exact_through_the_page_tables),
        cmocka_unit_test(threads_get_timer_samples_where_reads_cannot_be_guarded),
        cmocka_unit_test(the_portable_programs_of_the_other_sources_load),
        cmocka_unit_test(traces_stay_exact_among_signals),
        cmocka_unit_test(traces_stay_exact_while_a_small_cache_keeps_being_emptied),
        cmocka_unit_test(a_perf_ring_buffer_over_hot_data_is_never_read),
        cmocka_unit_test(a_perf_ring_buffer_that_another_thread_maps_is_never_read),
        cmocka_unit_test(secret_memory_over_hot_data_is_never_read),
        cmocka_unit_test(guarded_memory_is_never_read_through_the_page_tables),
        cmocka_unit_test(an_executable_that_moves_its_thread_local_storage_gives_no_wrong_branch),
        cmocka_unit_test(a_library_that_moves_thread_local_storage_gives_no_wrong_branch),
        cmocka_unit_test(generated_code_that_moves_thread_local_storage_gives_no_wrong_branch),
        cmocka_unit_test(generated_code_among_many_mappings_gives_no_wrong_branch),
        cmocka_unit_test(a_selector_that_moves_thread_local_storage_gives_no_wrong_branch),
        cmocka_unit_test(thread_local_storage_is_read_while_a_program_maps_and_unmaps_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
