#include "collect/events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"

enum { NOMINAL_NS_PER_BRANCH = 2 };

const struct trigger cpu_clock = {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK};

/* Off by 0.5% to 1.5% either way, at random, so that no periodic work can stay in step. */
static uint64_t jittered(uint64_t period_ns)
{
    uint64_t offset_ns = period_ns * (500 + arc4random_uniform(1000)) / 100000;
    return arc4random() & 1 ? period_ns + offset_ns : period_ns - offset_ns;
}

static bool is_prime(uint64_t number)
{
    for (uint64_t factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return false;
    return true;
}

/* A number of branches is a prime, since a loop would stay in step with any multiple of its own. */
static uint64_t sample_period(struct trigger trigger, uint64_t period_ns)
{
    if (trigger.type == cpu_clock.type)
        return jittered(period_ns) | 1;
    uint64_t branches = jittered(period_ns) / NOMINAL_NS_PER_BRANCH;
    while (!is_prime(branches))
        branches++;
    return branches;
}

int event_open(struct trigger trigger, struct event_target target, uint64_t period_ns,
               int program_fd)
{
    bool has_records = trigger.type != cpu_clock.type, is_cpu = target.thread < 0;
    bool is_cgroup = is_cpu && target.cgroup_fd >= 0;
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = trigger.type,
        .config = trigger.config,
        .sample_period = sample_period(trigger, period_ns),
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .sample_type = has_records ? PERF_SAMPLE_BRANCH_STACK : 0,
        .branch_sample_type = has_records ? PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER : 0,
        .disabled = true,
        .inherit = target.inherits,
        .inherit_thread = target.only_threads,
        .enable_on_exec = target.waits_for_exec,
        .exclude_kernel = has_records, /* a timer fires there anyway, and such ticks are counted */
        .exclude_idle = !has_records && !target.counts_idle,
        .exclude_hv = true,
        .exclude_guest = has_records,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes,
                          is_cgroup ? target.cgroup_fd : target.thread, is_cpu ? target.cpu : -1,
                          -1, PERF_FLAG_FD_CLOEXEC | (is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
    if (fd < 0 && errno == EINVAL && target.only_threads) { /* before Linux 5.13 */
        target.inherits = target.only_threads = false;
        return event_open(trigger, target, period_ns, program_fd);
    }
    if (fd < 0 ||
        (!ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) &&
         (target.waits_for_exec || target.starts_paused || !ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))))
        return fd;
    int code = errno;
    close(fd);
    errno = code;
    return -1;
}

void event_set_period(int fd, struct trigger trigger, uint64_t period_ns)
{
    uint64_t setting = sample_period(trigger, period_ns);
    ioctl(fd, PERF_EVENT_IOC_PERIOD, &setting);
}

void event_pause(int fd, bool paused)
{
    ioctl(fd, paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

uint64_t event_running_ns(int fd)
{
    struct {
        uint64_t count, running_ns;
    } values;
    return read(fd, &values, sizeof values) == sizeof values ? values.running_ns : 0;
}

/* The first line of one of the kernel's files; empty if there is none. */
static void read_line(const char *path, char *line, int size)
{
    auto_fclose FILE *file = fopen(path, "re");
    if (!file || !fgets(line, size, file))
        line[0] = '\0';
}

long kernel_number(const char *path, long if_unreadable)
{
    char line[32];
    read_line(path, line, sizeof line);
    return *line ? strtol(line, NULL, 10) : if_unreadable;
}

uint64_t shortest_period_ns(void)
{
    long rate = kernel_number(KERNEL_SETTINGS "/perf_event_max_sample_rate", 0);
    return rate > 0 ? 2 * SECOND / (uint64_t)rate : 0;
}

/* Adds a list such as "2-5,7". */
static void add_cpu_list(const char *path, cpu_set_t *cpus)
{
    char line[4096], *next = line;
    read_line(path, line, sizeof line);
    while (*next >= '0' && *next <= '9') {
        unsigned long first = strtoul(next, &next, 10);
        unsigned long last = *next == '-' ? strtoul(next + 1, &next, 10) : first;
        for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
        next += *next == ',';
    }
}

cpu_set_t online_cpus(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    add_cpu_list("/sys/devices/system/cpu/online", &cpus);
    return cpus;
}

cpu_set_t isolated_cpus(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    add_cpu_list("/sys/devices/system/cpu/isolated", &cpus);
    add_cpu_list("/sys/devices/system/cpu/nohz_full", &cpus);
    return cpus;
}
