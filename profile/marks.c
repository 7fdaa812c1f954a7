#include "profile/marks.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "symbolmap/names.h"

static const char *const names[] = {
    [MARK_STRIPPED_NAMES] = "__sprofd_stripped_names",
    [MARK_COROUTINES] = "__sprofd_coroutines",
    [MARK_TRACES] = "__sprofd_traces",
    [MARK_TIMER_SAMPLES] = "__sprofd_timer_samples",
};

uint32_t profile_add_mark(struct profile *profile, enum profile_mark mark)
{
    struct node_key key = {PROFILE_NO_PARENT, profile_name(profile, names[mark])};
    uint32_t node = profile_add_node(profile, key, 0, 0);
    /* LLVM wants a checksum of every function in a probe profile. */
    profile_node_at(profile, node)->checksum = profile->has_probes;
    return node;
}

bool name_is_mark(const char *name)
{
    uint64_t hash = strtoull(name, NULL, 10);
    for (size_t mark = 0; mark < ARRAY_SIZE(names); mark++)
        if (hash ? hash == name_guid(names[mark]) : !strcmp(name, names[mark]))
            return true;
    return false;
}

bool profile_find_mark(const struct profile *profile, enum profile_mark mark, uint32_t *name)
{
    auto_free char *text = profile->has_hashed_names
                               ? string_format("%" PRIu64, name_guid(names[mark]))
                               : string_copy(names[mark]);
    return string_pool_find(&profile->names, text, strlen(text), name);
}

bool profile_has_mark(const struct profile *profile, enum profile_mark mark)
{
    return profile_find_mark(profile, mark, NULL);
}

bool profile_has_coroutines(const struct profile *profile)
{
    table_for_each (const struct pooled_string, name, &profile->names.strings)
        if (strstr(name->text, "16coroutine_handle"))
            return true;
    return profile_has_mark(profile, MARK_COROUTINES);
}
