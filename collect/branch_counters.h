/* The processor's counters of taken branches, whose interrupts bring its branch records. */
#pragma once

#include "base/error.h"
#include "collect/events.h"

#define PERF_UNITS "/sys/bus/event_source/devices"

/* One for each kind of core that has a folder in `units_folder`. `event_of` is as an arch's
 * `taken_branch_event`. */
MUST_CHECK struct error *find_branch_counters(const char *units_folder,
                                              uint64_t (*event_of)(const char *unit),
                                              struct triggers *counters);

/* Why such a counter did not open. */
MUST_CHECK NEVER_NULL struct error *branch_counter_refusal(int code);

/* When such interrupts take longer than the settings allow, the kernel lowers the whole host's
 * perf_event_max_sample_rate for good. Fails if that could happen. `interrupt_ns` is what one takes
 * without its program, or 0 if that is not known yet. */
MUST_CHECK struct error *check_interrupt_allowance(const char *settings_folder,
                                                   uint64_t interrupt_ns);
