/* Opens a file that a process has mapped, even if it is deleted or lies in a container. */
#pragma once

#include "bpf/records.h"

/* A descriptor of the regular file that a request points out, or -1 with errno set. `path` gets the
 * name that the process knows it by, for the caller to free. It takes privilege, unless the file is
 * the executable of the caller's own process, and it may block on a hung file system. For one of
 * the kernel's files, it is that of the notes with its build id. */
int open_requested_file(const struct file_request *request, char **path);
