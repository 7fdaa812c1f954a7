/* Small steps on files and folders, for callers that word their own errors. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

DEFINE_GUARD(DIR *, closedir)

/* Creates the folders that lead to `path`. Sets errno if it fails. */
bool make_parents(const char *path, mode_t mode);

/* Replaces `bytes` with the file's first `size`, or fewer. Sets errno if it fails. */
bool read_start(int fd, uint64_t size, struct buffer *bytes);

/* The file that a shell would run for this name, or NULL. The caller frees it. */
char *find_command(const char *name);

/* The name of the newest of NAME-VERSION on PATH, as Debian installs LLVM's tools, or else NAME if
 * that is there, or NULL. The caller frees it. */
char *find_llvm_command(const char *name, unsigned oldest);
