/* A folder as a bucket, for those who use rsync or NFS. Hidden files are no objects: they are what
 * sprofd and rsync are still writing. */
#pragma once

#include "fleet/bucket.h"

MUST_CHECK struct error *directory_open(const char *path, bool create, struct bucket **bucket);

/* Creates the folders that lead to `path`. Sets errno if it fails. */
bool make_parents(const char *path, mode_t mode);

/* Replaces `bytes` with the file's first `size`, or fewer. Sets errno if it fails. */
bool read_start(int fd, uint64_t size, struct buffer *bytes);
