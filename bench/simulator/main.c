/* The benchmarks' helper for counts in amounts that would take too long to sample.
 *
 *     simulator history FOLDER PID LARGE.counts SMALL.counts...
 *     simulator draw REAL.counts TRACES FILES FOLDER
 *     simulator fetch BUILD_ID [PID]
 */
#include <errno.h>
#include <fcntl.h>

#include "bench/simulator/history.h"
#include "bench/simulator/population.h"
#include "daemon/protocol/build_totals.h"

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

/* Writes the files 0, 1 and so on, and prints the traces, CPU time and samples of each. */
static struct error *draw_files(const char *real, long traces, long files, const char *folder)
{
    static struct population population;
    TRY(population_read(real, &population));
    SCOPED(counts_writer_free) struct counts_writer writer = {.content.fd = -1};
    for (long i = 0; i < files; i++) {
        auto_free char *path = string_format("%s/%ld", folder, i);
        auto_close int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
        SCOPED(spool_free) struct spool file = {fd, fd < 0 ? errno : 0};
        struct totals totals;
        const struct draw draw = {&population.build_id, (double)traces, (unsigned)i % 2, 1};
        TRY(population_draw(&population, &draw, &writer, &file, &totals));
        spool_flush(&file);
        if (file.failure)
            return error_system(file.failure, "cannot write %s", path);
        printf("%lu %lu %lu\n", totals.traces, totals.cpu_ns, totals.samples);
    }
    return NULL;
}

/* Gets a build's counts from the daemon as `dump` does. Prints the seconds, its own CPU seconds,
 * and the entries. */
static struct error *fetch(const char *hex, const char *pid)
{
    struct build_id id = {0};
    if (!build_id_from_hex(hex, &id))
        return error_new("%s is not a build id", hex);
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    auto_close int pidfd = pid ? pidfd_open((pid_t)number(pid), 0) : -1;
    json_auto_t *parameters = query_parameters(pid, &id, NULL, 0);
    SCOPED(build_totals_free) build_total_list listed = {0};
    SCOPED(build_totals_free) build_total_list builds = {0};
    TRY(build_totals_fetch(&(struct client_call){"List", parameters, pidfd, -1}, &listed));
    TRY(build_totals_fetch(&(struct client_call){"Dump", parameters, pidfd, -1}, &builds));
    if (!builds.count)
        return error_new("the daemon has no counts of %s", hex);
    printf("%.4f %.4f %zu\n", (double)(clock_ns(CLOCK_MONOTONIC) - start_ns) / 1e9,
           (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 1e9, counts_entries(&builds.items->counts));
    return NULL;
}

static struct error *run(int count, char **words)
{
    if (count >= 5 && !strcmp(words[0], "history"))
        return simulate_history(words[1], (pid_t)number(words[2]), words[3], words + 4);
    if (count == 5 && !strcmp(words[0], "draw"))
        return draw_files(words[1], number(words[2]), number(words[3]), words[4]);
    if (count >= 2 && !strcmp(words[0], "fetch"))
        return fetch(words[1], words[2]);
    return error_new("wrong usage; see the start of " __FILE__);
}

int main(int count, char **arguments)
{
    auto_error struct error *error = run(count - 1, arguments + 1);
    if (error)
        fprintf(stderr, "simulator: %s\n", error->message);
    return error != NULL;
}
