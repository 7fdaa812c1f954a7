/* A folder as a bucket, for those who use rsync or NFS. Hidden files are no objects: they are what
 * sprofd and rsync are still writing. */
#pragma once

#include "fleet/bucket.h"

MUST_CHECK struct error *directory_open(const char *path, bool create, struct bucket **bucket);
