/* Which process a pidfd stands for, and whose it is. Reading /proc takes privilege where it is
 * mounted with hidepid, and can wait on the process: the daemon does it in a child of its own. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "store/label.h"

struct process {
    struct process_id id;
    uid_t uid;
    bool secret; /* its own user may not inspect it */
};

/* What it gives is true of the pidfd's process, even if the pid is reused meanwhile. */
MUST_CHECK struct error *process_inspect(int pidfd, struct process *process);

bool pidfd_has_ended(int pidfd);

uint64_t clock_ticks_of(uint64_t nanoseconds);
