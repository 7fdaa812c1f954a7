/* The event that counts taken branches. No name for it is common to all processors. */
#pragma once

#include <stdint.h>

struct x86_processor {
    enum { X86_OTHER_MAKER, X86_INTEL, X86_AMD } maker;
    unsigned family, model;
};

/* As `taken_branch_event` in arch/arch.h. */
uint64_t x86_taken_branch_event(struct x86_processor processor, const char *unit);
uint64_t x86_native_taken_branch_event(const char *unit);
