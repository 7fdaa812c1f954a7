/* The programs of bpf/sampler.bpf.c, which here sample the kernel's own code too. Nothing of
 * bpf/kernel_mode is loaded unless that is asked for. */
#define WITH_KERNEL

#include "bpf/sampler.bpf.c" /* NOLINT(bugprone-suspicious-include) */

#include "bpf/kernel_mode/survey.h"
