#include "elf/build_id.h"

#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/scan.h"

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

struct build_id build_id_of(const void *bytes, size_t size)
{
    struct build_id id = {.size = (uint8_t)MIN(size, BUILD_ID_MAX)};
    memcpy(id.bytes, bytes, id.size);
    return id;
}

struct build_id build_id_scan(const char **text)
{
    struct build_id id = {0};
    for (; id.size < BUILD_ID_MAX && (*text)[0] && (*text)[1]; *text += 2) {
        const char digits[] = {(*text)[0], (*text)[1], '\0'}, *next = digits;
        uint64_t byte;
        if (!scan_hex(&next, &byte) || *next)
            break;
        id.bytes[id.size++] = (uint8_t)byte;
    }
    return id;
}

void build_id_from_notes(Elf_Data *notes, struct build_id *id)
{
    GElf_Nhdr note;
    size_t next = 0, name = 0, value = 0;
    while (notes && (next = gelf_getnote(notes, next, &note, &name, &value))) {
        const char *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            !memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU))
            *id = build_id_of(bytes + value, note.n_descsz);
    }
}
