/* Arithmetic on counts, which saturate where they would wrap. */
#pragma once

#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t saturating_multiply(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* Rounded to the nearest, but only 0 gives 0. `factor` must not be negative. */
static inline uint64_t saturating_scale(uint64_t count, double factor)
{
    double product = (double)count * factor + 0.5;
    return product >= 0x1p64 ? UINT64_MAX : MAX((uint64_t)product, count > 0);
}

/* `count` times `part` over `whole`, rounded down. `part` must be at most `whole`, which is not 0.
 */
static inline uint64_t share_of(uint64_t count, uint64_t part, uint64_t whole)
{
    return (uint64_t)((unsigned __int128)count * part / whole);
}
