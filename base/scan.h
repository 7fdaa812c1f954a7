/* Reading numbers and punctuation from text. Each function moves `*text` past what it has read, and
 * leaves it alone if that is not there. Numbers have no sign and must fit in 64 bits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline void scan_spaces(const char **text)
{
    while (**text == ' ' || **text == '\t')
        ++*text;
}

static inline bool scan_literal(const char **text, const char *literal)
{
    size_t length = strlen(literal);
    bool found = !strncmp(*text, literal, length);
    *text += found ? length : 0;
    return found;
}

static inline bool scan_decimal(const char **text, uint64_t *number)
{
    const char *next = *text;
    uint64_t value = 0;
    for (; *next >= '0' && *next <= '9'; next++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, (unsigned)(*next - '0'), &value))
            return false;
    if (next == *text)
        return false;
    *text = next;
    *number = value;
    return true;
}

/* In either case, with or without 0x. */
static inline bool scan_hex(const char **text, uint64_t *number)
{
    /* Each digit's value plus one. A table, because a branch on digit or letter is unpredictable.
     */
    static const uint8_t digits[256] = {
        ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
        ['A'] = 11, 12, 13, 14, 15, 16,              //
        ['a'] = 11, 12, 13, 14, 15, 16,
    };
    const char *first = *text + ((*text)[0] == '0' && ((*text)[1] | 0x20) == 'x' ? 2 : 0);
    const char *next = first;
    uint64_t value = 0;
    for (unsigned digit; (digit = digits[(uint8_t)*next]); next++)
        value = value << 4 | (digit - 1);
    if (next == first || next - first > 16)
        return false;
    *text = next;
    *number = value;
    return true;
}
