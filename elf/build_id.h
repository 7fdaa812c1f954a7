/* What identifies one build of one file: its GNU build id or, without one, a hash of its code. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

enum { BUILD_ID_MAX = 63 };

/* Unused bytes are zero, so that ids compare as bytes and serve as table keys. */
struct build_id {
    uint8_t size; /* 0 if unknown */
    uint8_t bytes[BUILD_ID_MAX];
};

struct build_id_text {
    char text[2 * BUILD_ID_MAX + 1];
};

struct build_id_text build_id_hex(const struct build_id *id);
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* Keeps the first BUILD_ID_MAX bytes. */
struct build_id build_id_of(const void *bytes, size_t size);

/* Reads up to BUILD_ID_MAX pairs of hex digits in either case, and moves `*text` past them. */
struct build_id build_id_scan(const char **text);

/* Sets `id` if `notes`, which may be NULL, hold a build id. */
void build_id_from_notes(Elf_Data *notes, struct build_id *id);
