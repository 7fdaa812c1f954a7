/* Why the kernel refused to sample, and the cure. Its error numbers alone do not tell. */
#pragma once

#include "base/error.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

/* For a refused system call. Any lack of privilege has the code EPERM. */
MUST_CHECK NEVER_NULL struct error *sampling_refusal(int code, const char *what);

/* For programs that did not load. `log` is what the verifier wrote, at the level of statistics. A
 * fault that the kernel finds in the programs has the code ENOEXEC. */
MUST_CHECK NEVER_NULL struct error *load_refusal(int code, const char *log);

MUST_CHECK NEVER_NULL struct error *old_kernel_refusal(void);

/* For a kernel that does not tell where its symbols are. The code is EPERM. */
MUST_CHECK NEVER_NULL struct error *hidden_symbols_refusal(void);

/* NULL unless the kernel is known to be too old for the programs that sample it. */
MUST_CHECK struct error *check_kernel_sampling(void);

/* NULL if the kernel describes its types. */
MUST_CHECK struct error *check_btf(void);
