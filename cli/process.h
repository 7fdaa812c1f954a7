/* The running process that --pid names. */
#pragma once

#include "cli/command.h"
#include "elf/file.h"

option_parser option_pid; /* pid_t */

/* A pidfd, which keeps naming this process whatever becomes of its number. */
MUST_CHECK struct error *process_open(pid_t pid, int *pidfd);

/* Its main executable, even if that is deleted or in a container. */
MUST_CHECK struct error *process_executable(pid_t pid, struct elf_file **executable);
