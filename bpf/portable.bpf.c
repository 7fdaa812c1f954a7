/* The same programs for kernels that refuse those of bpf/sampler.bpf.c, from Linux 5.10 on, and for
 * those on which a tick cannot lock the mappings. On arm64 they lack run-ahead, which needs
 * barriers. */
#define PORTABLE

#include "bpf/scalar_calls.h"

struct code_index;
struct common_translation;
struct machine;
struct region;
struct uop;

/* Without run-ahead, some functions are called only by others that nothing calls. */
#pragma clang diagnostic ignored "-Wundefined-internal"

#define MACHINE struct machine *
#define OP const struct uop *

/* A function that is missing here is inlined. That saves stack, and may be too much for the
 * verifier. */
#define FOR_EACH_COMMON_FUNCTION(X)                                                                \
    X(int, copy_mapping, MACHINE, uint64_t)                                                        \
    X(int, next_wanted_mapping, MACHINE)                                                           \
    X(int, identify_code, MACHINE, struct region *)                                                \
    X(int, describe_copied_mapping, const struct machine *, struct region *)                       \
    X(uint32_t, weigh_program, MACHINE)                                                            \
    X(int, admit_tick, MACHINE, uint64_t)                                                          \
    X(uint64_t, locate, MACHINE, uint64_t)                                                         \
    X(int, add_recorded_branch, MACHINE, uint64_t, uint64_t)                                       \
    X(int, send_trace, MACHINE, uint64_t)                                                          \
    X(int, send_outside, MACHINE, uint64_t)                                                        \
    X(int, has_alias, const struct machine *, const struct region *)                               \
    X(uint64_t, search_regions, MACHINE, uint64_t)                                                 \
    X(uint64_t, add_region, MACHINE, uint64_t)

#define FOR_EACH_RUNAHEAD_FUNCTION(X)                                                              \
    X(int, translate_common, struct common_translation *)                                          \
    X(int, judge_file, MACHINE)                                                                    \
    X(int, judge_next_mappings, MACHINE)                                                           \
    X(int, search_for_mover, MACHINE)                                                              \
    X(int, may_have_base_mover, MACHINE, uint64_t)                                                 \
    X(uint64_t, pass_clock_call, MACHINE, uint64_t)                                                \
    X(uint64_t, find_page, MACHINE, uint64_t)                                                      \
    X(int, access_slowly, MACHINE, OP, uint64_t, uint64_t)                                         \
    X(int, describe_outer_frame, MACHINE)                                                          \
    X(uint64_t, enter_code, MACHINE, const struct region *, uint64_t)                              \
    X(uint32_t, find_in_run, const struct code_index *, uint32_t, uint32_t)                        \
    X(uint64_t, find_op, const struct code_index *, uint64_t)                                      \
    X(int, run_integer_op, MACHINE, OP)                                                            \
    X(int, meet_need, MACHINE)                                                                     \
    X(int, run_burst, MACHINE)                                                                     \
    X(int, run_lane_op, MACHINE, OP)                                                               \
    X(int, forget_in_line, MACHINE, uint64_t, uint64_t, uint64_t)                                  \
    X(uint64_t, find_line, MACHINE, uint64_t)                                                      \
    X(uint64_t, load, MACHINE, uint64_t, uint64_t)                                                 \
    X(int, store, MACHINE, uint64_t, uint64_t, uint64_t, uint64_t)                                 \
    X(int, forget_memory, MACHINE, uint64_t, uint64_t)                                             \
    X(int, translate_block, MACHINE, uint32_t, int)                                                \
    X(int, write_real, MACHINE, OP, uint64_t, uint64_t, uint64_t)                                  \
    X(int, run_real_op, MACHINE, OP)                                                               \
    X(int, run_repeat, MACHINE, OP)                                                                \
    X(int, fill_row, MACHINE, uint64_t, uint64_t, uint64_t)                                        \
    X(int, run_control_op, MACHINE, OP)

FOR_EACH_COMMON_FUNCTION(DECLARE_OVERLOAD)
FOR_EACH_RUNAHEAD_FUNCTION(DECLARE_OVERLOAD)

#include "bpf/sampler.bpf.c" /* NOLINT(bugprone-suspicious-include) */

FOR_EACH_COMMON_FUNCTION(DEFINE_OVERLOAD)
#if !ARCH_REORDERS_MEMORY
FOR_EACH_RUNAHEAD_FUNCTION(DEFINE_OVERLOAD)
#endif
