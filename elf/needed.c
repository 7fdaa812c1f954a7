#include "elf/needed.h"

#include <libgen.h>

#include "base/prefix.h"

struct dynamic_section {
    Elf *elf;
    Elf_Data *entries; /* NULL if there is none */
    size_t strings;    /* the index of their section */
};

static struct dynamic_section dynamic_section_of(const struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNAMIC)
            return (struct dynamic_section){file->elf, elf_getdata(section, NULL), header.sh_link};
    return (struct dynamic_section){0};
}

/* The text of the next entry with this tag, from `*position` on, or NULL. */
static const char *next_text(const struct dynamic_section *dynamic, int64_t tag, int *position)
{
    for (GElf_Dyn entry; dynamic->entries && gelf_getdyn(dynamic->entries, (*position)++, &entry);)
        if (entry.d_tag == tag)
            return elf_strptr(dynamic->elf, dynamic->strings, entry.d_un.d_val);
    return NULL;
}

static char *path_in(const char *folder, const char *origin, const char *name)
{
    static const char *const spellings[] = {"$ORIGIN", "${ORIGIN}"};
    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
        if (starts_with(folder, spellings[i]))
            return string_format("%s%s/%s", origin, folder + strlen(spellings[i]), name);
    return string_format("%s/%s", folder, name);
}

/* NULL if it is in none of the folders, which colons part. */
static char *find(const char *name, const char *folders, const char *origin)
{
    if (strchr(name, '/'))
        return string_copy(name);
    auto_free char *copy = string_copy(folders);
    char *rest = NULL;
    for (char *folder = strtok_r(copy, ":", &rest); folder; folder = strtok_r(NULL, ":", &rest)) {
        auto_free char *path = path_in(folder, origin, name);
        if (!access(path, R_OK))
            return TAKE(path);
    }
    return NULL;
}

void elf_for_each_needed(const struct elf_file *file, needed_visitor *visit, void *context)
{
    struct dynamic_section dynamic = dynamic_section_of(file);
    auto_free char *folders = string_format("%s:%s:%s:$ORIGIN:$ORIGIN/../lib:/usr/local/lib",
                                            next_text(&dynamic, DT_RPATH, &(int){0}) ?: "",
                                            getenv("LD_LIBRARY_PATH") ?: "",
                                            next_text(&dynamic, DT_RUNPATH, &(int){0}) ?: "");
    auto_free char *real_path = realpath(file->path, NULL);
    const char *origin = real_path ? dirname(real_path) : ".";
    int position = 0;
    for (const char *name; (name = next_text(&dynamic, DT_NEEDED, &position));) {
        auto_free char *path = find(name, folders, origin);
        if (path)
            visit(context, path);
    }
}
