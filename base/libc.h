/* The C library as glibc 2.36 has it. With an older glibc, from 2.31 on, libc.c supplies the rest.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#if __GLIBC_PREREQ(2, 36)
#include <sys/pidfd.h>
#else
#include <signal.h>
#include <stdint.h>

uint32_t arc4random(void);
void arc4random_buf(void *bytes, size_t size);
uint32_t arc4random_uniform(uint32_t bound);
int close_range(unsigned first, unsigned last, int flags);
int pidfd_open(pid_t pid, unsigned flags);
int pidfd_send_signal(int pidfd, int number, siginfo_t *info, unsigned flags);
#endif
