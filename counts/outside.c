#include "counts/outside.h"

/* The path is also the build id, and both are stored: never change one. */
static const struct {
    const char *path, *name;
} places[OUTSIDE_COUNT] = {
    [OUTSIDE_KERNEL] = {"[kernel]", "the kernel"},
    [OUTSIDE_VDSO] = {"[vdso]", "the vDSO"},
    [OUTSIDE_GENERATED] = {"[generated]", "generated code"},
};

struct counts outside_counts(enum outside place)
{
    const char *path = places[place].path;
    return (struct counts){build_id_of(path, strlen(path)), string_copy(path)};
}

enum outside outside_place(const struct build_id *id)
{
    for (enum outside place = 0; place < OUTSIDE_COUNT; place++)
        if (id->size == strlen(places[place].path) &&
            !memcmp(id->bytes, places[place].path, id->size))
            return place;
    return OUTSIDE_COUNT;
}

const char *outside_name(const struct build_id *id)
{
    enum outside place = outside_place(id);
    return place < OUTSIDE_COUNT ? places[place].name : NULL;
}
