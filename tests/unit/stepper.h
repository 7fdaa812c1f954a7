/* A child process under ptrace, run one instruction at a time: the truth about its branches. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "base/table.h"

struct stepper {
    pid_t pid;
    struct user_regs_struct registers;
    struct table instructions; /* what has been decoded, by runtime address */
    bool has_exited;
};

/* Starts the command, with its output discarded, and stops it before its first instruction. */
void stepper_start(struct stepper *stepper, char *const *command);

/* Takes over a child that is running. */
void stepper_attach(struct stepper *stepper, pid_t pid);
void stepper_detach(struct stepper *stepper);

/* Runs one instruction. Returns whether it was a taken branch. */
bool stepper_step(struct stepper *stepper);

/* Lets it run freely for a while. */
void stepper_skip(struct stepper *stepper, unsigned microseconds);

void stepper_kill(struct stepper *stepper);
