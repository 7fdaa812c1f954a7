#include "tests/unit/mappings.h"

#include <inttypes.h>

mapping_list read_mappings(pid_t pid)
{
    auto_free char *path = string_format("/proc/%d/maps", pid);
    auto_fclose FILE *file = fopen(path, "re");
    mapping_list mappings = {0};
    char line[1024];
    while (file && fgets(line, sizeof line, file)) {
        struct mapping m = {0};
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %255[^\n]",
                   &m.start, &m.end, m.permissions, &m.file_offset, &m.inode, m.path) >= 5)
            vector_push(&mappings, m);
    }
    return mappings;
}

const struct mapping *mapping_at(const mapping_list *mappings, uint64_t runtime_address)
{
    vector_for_each (mapping, mappings)
        if (runtime_address >= mapping->start && runtime_address < mapping->end)
            return mapping;
    return NULL;
}
