/* Which process a pidfd stands for, and whose it is. Reading /proc takes privilege where it is
 * mounted with hidepid, and can wait on the process: the daemon does it in a child of its own. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/proc.h"
#include "store/label.h"

struct process {
    struct process_id id;
    uid_t uid;
    bool secret; /* its own user may not inspect it */
};

/* What it gives is true of the pidfd's process, even if the pid is reused meanwhile. */
MUST_CHECK struct error *process_inspect(int pidfd, struct process *process);

/* Whether a user who is not root, nor in the daemon's group, may see it. */
static inline bool process_is_visible(const struct process *process, uid_t user)
{
    return process->uid == user && !process->secret;
}

/* A process and its living descendants. Of too many, those that have children come first. */
struct process_tree {
    struct process root;
    size_t count;
    struct process_id descendants[MAX_DESCENDANTS];
};

MUST_CHECK struct error *process_inspect_tree(int pidfd, struct process_tree *tree);

bool pidfd_has_ended(int pidfd);

uint64_t clock_ticks_of(uint64_t nanoseconds);
