/* Arithmetic on bits and bytes, and the few idioms that let one source compile both natively and
 * into BPF that the verifier accepts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __bpf__
/* The verifier checks a global function once, whatever calls it, but trusts no pointer to it.
 * Linux 6.1 allows 8 nested calls with 512 bytes of stack in all. */
#define SCALAR_FUNCTION __attribute__((noinline))
#else
#define SCALAR_FUNCTION static __attribute__((unused))
#endif
/* One that takes pointers. Each is also listed in bpf/portable.bpf.c. */
#ifndef FUNCTION
#define FUNCTION SCALAR_FUNCTION
#endif
#define INLINE static inline __attribute__((always_inline, unused))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define KEEP_LOOP _Pragma("clang loop unroll(disable)")

/* Makes what follows read memory again. The verifier does not track memory, so paths that differed
 * only in what they stored count as one from here on. */
#define FORGET_MEMORY() __asm__ volatile("" ::: "memory")

/* Makes callers pass an argument that the function does not use, since the verifier checks it. */
#define KEEP_ARGUMENT(argument) __asm__ volatile("" ::"r"(argument))

/* Eight bytes at any address. */
typedef uint64_t loose_word __attribute__((aligned(1), may_alias));

/* Hides a value from the compiler, which else drops masks that the verifier needs to see, and
 * turns arithmetic into branches that the CPU cannot predict. */
INLINE uint64_t opaque(uint64_t value)
{
    __asm__ volatile("" : "+r"(value));
    return value;
}

/* A test whose true side the verifier follows first. Linux 6.1 forgets the states of a loop's early
 * turns while it follows a long way round, and then checks them over and over: ten times the work,
 * for the interpreter. A short way round that comes first prevents that. */
INLINE bool is_null_first(const void *pointer)
{
#ifdef __bpf__
    __asm__ goto("if %0 != 0 goto %l1" ::"r"(pointer)::is_set);
    return true;
is_set:
    return false;
#else
    return !pointer;
#endif
}

#define ELEMENT(array, index) (array)[opaque(index) & (sizeof(array) / sizeof((array)[0]) - 1)]

/* The bits and the bytes that a value with this slack has. */
INLINE uint64_t bits_of(uint64_t slack)
{
    return UINT64_MAX >> slack;
}

INLINE uint64_t bytes_of(uint64_t slack)
{
    return UINT64_C(0xff) >> (slack >> 3);
}

INLINE uint64_t sign_extend(uint64_t value, uint64_t slack)
{
    return (uint64_t)((int64_t)(value << slack) >> slack);
}

/* All ones unless the value, which is below 2^63, is zero. */
INLINE uint64_t any(uint64_t value)
{
    return (uint64_t)((int64_t)opaque(-value) >> 63);
}

/* From one bit for each byte to 0xff for each. */
INLINE uint64_t spread_bytes(uint64_t bytes)
{
    uint64_t bits = (bytes & 0xff) * 0x0101010101010101 & 0x8040201008040201;
    return ((bits + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101) * 0xff;
}

/* From the top bit of each byte to one bit for each. */
INLINE uint64_t gather_bytes(uint64_t value)
{
    return (value & 0x8080808080808080) * 0x0002040810204081 >> 56;
}

INLINE uint64_t count_ones(uint64_t value)
{
    value -= value >> 1 & 0x5555555555555555;
    value = (value & 0x3333333333333333) + (value >> 2 & 0x3333333333333333);
    return opaque((value + (value >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/* The position of the highest set bit, plus one. */
INLINE uint64_t bit_length(uint64_t value)
{
    for (unsigned shift = 1; shift < 64; shift *= 2)
        value |= value >> shift;
    return count_ones(value);
}

INLINE uint64_t multiply_high(uint64_t a, uint64_t b)
{
    uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b, a_high = a >> 32, b_high = b >> 32;
    /* clang 22 would turn this into a product of 128 bits, which BPF lacks. */
    uint64_t middle = opaque(a_high * b_low + (a_low * b_low >> 32));
    return a_high * b_high + (middle >> 32) + ((a_low * b_high + (uint32_t)middle) >> 32);
}

/* One bit for each byte that is not zero. */
INLINE uint64_t nonzero_bytes(uint64_t value)
{
    return gather_bytes(((value & 0x7f7f7f7f7f7f7f7f) + 0x7f7f7f7f7f7f7f7f) | value);
}
