/* tracer PERIOD_NS TRACES COMMAND: samples the kernel of a guest at a fixed rate, while the
 * shell's command runs. It prints its statistics, and writes each trace to the file TRACES: its
 * end, start and stop, and its branches. A place outside vmlinux has a + before it. Any other
 * record gives an empty line. */
#include <err.h>
#include <inttypes.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "collect/collector.h"
#include "collect/sampler.h"
#include "collect/statistics_json.h"

enum { POLLS = 8 }; /* which empty a full ring */

struct tracer {
    struct collector *collector;
    FILE *traces;
};

static void must(struct error *error)
{
    if (error)
        errx(1, "%s", error->message);
}

static void want_file(void *context, const struct file_request *request)
{
    const struct tracer *tracer = context;
    fputc('\n', tracer->traces);
    collector_fetch_file(tracer->collector, request);
}

static void write_place(const struct tracer *tracer, char before, location place)
{
    const struct code_file *file = collector_file(tracer->collector, location_file(place));
    fprintf(tracer->traces, "%c%s%" PRIx32, before, file && !file->key.inode ? "" : "+",
            location_offset(place));
}

static void see_trace(void *context, const struct trace *trace)
{
    const struct tracer *tracer = context;
    fprintf(tracer->traces, "\n%d", trace->end);
    write_place(tracer, ' ', trace->start);
    write_place(tracer, ' ', trace->stop);
    for (uint32_t i = 0; i < trace->branch_count; i++) {
        write_place(tracer, ' ', trace->branches[i].from);
        write_place(tracer, '>', trace->branches[i].to);
    }
}

static void forget_counts(void *context, const struct drained_counts *drained)
{
    (void)context, (void)drained;
}

int main(int count, char **arguments)
{
    if (count != 4)
        errx(2, "usage: tracer PERIOD_NS TRACES COMMAND");
    struct tracer tracer = {.traces = fopen(arguments[2], "w")};
    if (!tracer.traces)
        err(1, "%s", arguments[2]);
    struct sampler *sampler = NULL;
    must(sampler_new(&(struct sampler_settings){true, SOURCE_RUNAHEAD, .kernel_only = true,
                                                .sizes = {.with_kernel = true}},
                     &sampler));
    must(collector_new(sampler_channels(sampler),
                       &(struct collector_settings){want_file, see_trace, &tracer, true},
                       &tracer.collector));
    sampler_set_period(sampler, strtoull(arguments[1], NULL, 10));
    pid_t shell = fork();
    if (!shell)
        _exit(execl("/bin/sh", "sh", "-ec", arguments[3], NULL));
    int status = 0;
    for (unsigned turn = 0; !waitpid(shell, &status, WNOHANG); turn++) {
        if (turn % 16 == 0) { /* CPUs and modules come and go */
            error_free(sampler_watch_cgroup(sampler, -1));
            collector_drain(tracer.collector, forget_counts, NULL);
            collector_expire_files(tracer.collector, SECOND);
        }
        usleep(10000);
        for (int i = 0; i < POLLS && !collector_poll(tracer.collector); i++)
            continue;
    }
    sampler_stop(sampler);
    must(write_stats("-", SOURCE_RUNAHEAD, 0, tracer.collector, &(struct table){0}));
    return fclose(tracer.traces) || status;
}
