/* A retpoline calls into itself, replaces the return address by the target, and returns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { X86_RETPOLINE_STORE_BYTES = 4 };

/* It starts with a call, and ends with `mov %REGISTER, (%rsp)` and `ret`. A kernel's file may
 * have a jump to its return thunk in place of that. */
static inline bool x86_is_retpoline(const uint8_t *code, size_t size)
{
    if (size <= X86_RETPOLINE_STORE_BYTES)
        return false;
    const uint8_t *end = code + size - 1 - X86_RETPOLINE_STORE_BYTES;
    return *code == 0xe8 && (end[0] & 0xfb) == 0x48 && end[1] == 0x89 && (end[2] & 0xc7) == 0x04 &&
           end[3] == 0x24 && (end[4] == 0xc3 || end[4] == 0xe9);
}
