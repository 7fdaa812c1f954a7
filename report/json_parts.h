/* What the JSON of all reports has in common. */
#pragma once

#include "base/number.h"
#include "base/text.h"
#include "symbolmap/demangle.h"

/* For json_pack's `I`. */
static inline json_int_t packed_count(uint64_t count)
{
    return (json_int_t)MIN(count, INT64_MAX);
}

static inline json_t *json_text_or_null(const char *text)
{
    return text ? json_plain_text(text) : json_null();
}

static inline json_t *json_demangled(const char *name)
{
    auto_free char *demangled = name ? name_demangled(name, NAME_FULL) : NULL;
    return json_text_or_null(demangled);
}

/* An object with `name` and `demangled`, and then the members of `more`, which it takes over. */
static inline json_t *json_named(const char *name, json_t *more)
{
    json_t *object =
        json_pack("{so so}", "name", json_plain_text(name), "demangled", json_demangled(name));
    json_object_update_new(object, more);
    return object;
}
