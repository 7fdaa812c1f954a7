/* Binary search in an array of structs that is sorted by a uint64_t member. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* How many of the items have `member` at or below `key`. */
#define count_up_to(items, count, member, key)                                                     \
    ({                                                                                             \
        const uint64_t key_ = (key);                                                               \
        size_t low_ = 0, high_ = (count);                                                          \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            if ((items)[middle_].member <= key_)                                                   \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

/* The position of the first item that has `member` at or above `key`, or `count`. */
#define first_from(items, count, member, key)                                                      \
    ((key) ? count_up_to(items, count, member, (key) - 1) : 0)
