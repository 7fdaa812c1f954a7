#include "collect/branch_counters.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/number.h"
#include "bpf/records.h"
#include "collect/refusal.h"

#define NEEDS_NONE "Leave out --source: run-ahead needs none."

/* What the program may take after its deadline, and the least that the kernel's part is put at. */
enum { FINISHING_NS = 10000, LEAST_INTERRUPT_NS = 7500 };

enum { DEFAULT_SAMPLE_RATE = 100000, DEFAULT_TIME_PERCENT = 25 };

static long number_in(const char *folder, const char *name, long if_unreadable)
{
    auto_free char *path = string_format("%s/%s", folder, name);
    return kernel_number(path, if_unreadable);
}

struct error *find_branch_counters(const char *units_folder, uint64_t (*event_of)(const char *unit),
                                   struct triggers *counters)
{
    static const char *const units[] = {"cpu", "cpu_core", "cpu_atom", "cpu_lowpower"};
    struct triggers found = {0};
    for (size_t i = 0; i < ARRAY_SIZE(units) && found.count < ARRAY_SIZE(found.items); i++) {
        auto_free char *folder = string_format("%s/%s", units_folder, units[i]);
        long type = number_in(folder, "type", -1);
        if (type < 0)
            continue;
        uint64_t event = event_of ? event_of(units[i]) : 0;
        if (!event)
            return error_cure(
                error_new("sprofd does not know how this processor counts taken branches"),
                "Leave out --source: run-ahead needs no counter.");
        found.items[found.count++] = (struct trigger){(uint32_t)type, event};
    }
    if (!found.count)
        return branch_counter_refusal(ENOENT);
    *counters = found;
    return NULL;
}

struct error *branch_counter_refusal(int code)
{
    if (code == ENOENT)
        return error_cure(error_new("this machine has no branch recorder, nor any of the counters "
                                    "that drive one"),
                          NEEDS_NONE);
    if (code == EOPNOTSUPP)
        return error_cure(error_new("this machine has counters, but no branch recorder that the "
                                    "kernel can use"),
                          NEEDS_NONE);
    if (code == EBUSY)
        return error_cure(error_new("another program keeps the branch recorder busy"),
                          "Stop the tool that uses it or Intel PT, or leave out --source.");
    return sampling_refusal(code, "open a counter of taken branches");
}

struct error *check_interrupt_allowance(const char *settings_folder, uint64_t interrupt_ns)
{
    long rate = number_in(settings_folder, "perf_event_max_sample_rate", DEFAULT_SAMPLE_RATE);
    long percent = number_in(settings_folder, "perf_cpu_time_max_percent", DEFAULT_TIME_PERCENT);
    uint64_t needed_ns =
        HARDWARE_DEADLINE_NS + FINISHING_NS + 2 * MAX(interrupt_ns, LEAST_INTERRUPT_NS);
    uint64_t most_rate = SECOND / 100 * (uint64_t)percent / needed_ns;
    if (percent == 0 || percent == 100 || (uint64_t)rate <= most_rate)
        return NULL;
    return error_cure(
        error_new("its interrupts may take %" PRIu64
                  " microseconds, so the kernel would lower this "
                  "host's kernel.perf_event_max_sample_rate",
                  needed_ns / MICROSECOND),
        "Set that to %" PRIu64 " or less yourself, with sysctl, or leave out --source.", most_rate);
}
