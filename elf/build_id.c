#include "elf/build_id.h"

#include <stdio.h>
#include <string.h>

struct build_id_text build_id_hex(const struct build_id *id)
{
    struct build_id_text hex = {0};
    for (size_t i = 0; i < id->size; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
    return hex;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return !memcmp(a, b, sizeof *a);
}
