/* The daemon's own processes: starting one with only the descriptors that it needs, and taking its
 * privileges away. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* As fork(2). The child is called `name`, is killed when its parent ends, and has only the standard
 * streams and `keep` open. It must leave through spawn_exit. */
pid_t spawn_fork(const char *name, const int *keep, size_t keep_count);

_Noreturn void spawn_exit(int status);

/* Has the process killed after so long, even while it waits for a file system. */
void spawn_limit_life(unsigned seconds);

/* Gives up every capability, for good. Root also becomes `uid` and `gid`, where it may. */
MUST_CHECK struct error *spawn_drop_privileges(uid_t uid, gid_t gid);

/* The same, but it keeps CAP_BPF where the map could not be used without. spawn_confine then leaves
 * that good for nothing else. */
MUST_CHECK struct error *spawn_drop_privileges_but_bpf(uid_t uid, gid_t gid, int map_fd);

/* Leaves the process able to compute and to use the descriptors that it has or is sent, and no
 * more: it can open no file, socket or program, signal no process, and allocate only so much. */
MUST_CHECK struct error *spawn_confine(uint64_t memory_bytes);

/* How a child ended, from its wait status: "was killed by signal 11". The caller frees it. */
char *spawn_ending(int status);
