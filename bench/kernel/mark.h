/* A no-op that no compiler writes. A guest runs it to start and to stop the observer's counting. */
#pragma once

#include <stdint.h>

#define MARK_BYTES 0x0f, 0x1f, 0x84, 0x00, 0x6d, 0x61, 0x72, 0x6b

static const uint8_t mark_bytes[] = {MARK_BYTES};

#define TEXT_OF(...) #__VA_ARGS__
#define AS_ASSEMBLY(...) ".byte " TEXT_OF(__VA_ARGS__)

static inline void mark(void)
{
    __asm__ volatile(AS_ASSEMBLY(MARK_BYTES));
}
