#include "arch/x86/thread_base.h"

#include <string.h>

/* Whether the prefixes that end at `end` may include F3. */
static bool has_repeat_prefix(const uint8_t *code, const uint8_t *end)
{
    static const uint8_t others[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2};
    while (end > code && ((end[-1] & 0xf0) == 0x40 || memchr(others, end[-1], sizeof others)))
        end--;
    return end > code && end[-1] == 0xf3;
}

/* WRFSBASE is F3, perhaps other prefixes, 0F AE, and one of D0 to D7. AE is the rarest of these. */
bool x86_may_move_thread_base(const uint8_t *code, size_t size)
{
    const uint8_t *end = code + size;
    for (const uint8_t *at = code; (at = memchr(at, 0xae, (size_t)(end - at))); at++)
        if (at > code && at + 1 < end && at[-1] == 0x0f && (at[1] & 0xf8) == 0xd0 &&
            has_repeat_prefix(code, at - 1))
            return true;
    return false;
}
