#include "symbolmap/gcc_names.h"

#include <ctype.h>

#include "base/prefix.h"
#include "base/search.h"
#include "symbolmap/demangle.h"
#include "symbolmap/dwarf/qualified_name.h"
#include "symbolmap/libiberty.h"
#include "symbolmap/names.h"

/* From this release on, gcc matches a profile's inlinees with the calls in the source, before it
 * makes any clones. */
enum { GCC_THAT_MATCHES_CALLS = 16 };

struct instance_name {
    struct instance_key {
        size_t home;
        uint64_t instance;
    } key;
    const char *name;
};

struct gcc_names {
    struct table instances; /* of struct instance_name */
    bool *is_unit_read;
    struct scopes scopes;
};

void gcc_names_free(struct gcc_names *names)
{
    if (!names)
        return;
    table_free(&names->instances);
    free(names->is_unit_read);
    scopes_free(&names->scopes);
    free(names);
}

char *name_stem(const char *name)
{
    auto_free char *text = name_demangled(name, NAME_SHORT);
    const char *start = text;
    unsigned depth = 0;
    for (const char *at = text; *at && (depth || strncmp(at, "operator", strlen("operator")) != 0);
         at++) {
        depth += strchr("<({", *at) != NULL;
        depth -= depth && strchr(">)}", *at);
        start = !depth && at[0] == ':' && at[1] == ':' ? at + 2 : start;
    }
    return string_format("%.*s", (int)strcspn(start, "<["), start);
}

size_t name_unified_digit(const char *name)
{
    if (!strstr(name, "C4") && !strstr(name, "D4"))
        return 0;
    auto_free char *variant = string_copy(name);
    for (char *digit = variant; (digit = strchr(digit + 1, '4')); *digit = '4') {
        *digit = '2';
        if (digit[-1] == 'C'
                ? is_gnu_v3_mangled_ctor(name) == gnu_v3_unified_ctor &&
                      is_gnu_v3_mangled_ctor(variant) == gnu_v3_base_object_ctor
                : digit[-1] == 'D' && is_gnu_v3_mangled_dtor(name) == gnu_v3_unified_dtor &&
                      is_gnu_v3_mangled_dtor(variant) == gnu_v3_base_object_dtor)
            return (size_t)(digit - variant);
    }
    return 0;
}

static void note_symbol(struct functions *functions, const struct elf_symbol *symbol)
{
    struct function *copy =
        name_is_mangled(symbol->name) ? function_at(functions, symbol->elf_address, NULL) : NULL;
    const struct origin *origin = copy ? function_origin(functions, copy) : NULL;
    if (!origin || origin->has_linkage_name || !origin->instance)
        return;
    struct instance_name *known =
        table_insert(&functions->gcc_names->instances,
                     &(struct instance_key){origin->home, origin->instance}, NULL);
    known->name = origin->name;
}

static void note_unit(struct functions *functions, size_t number)
{
    if (functions->gcc_names->is_unit_read[number])
        return;
    functions->gcc_names->is_unit_read[number] = true;
    const struct unit *unit = &functions->info->units.items[number];
    const struct elf_symbol *symbols = functions->symbols->functions.items;
    size_t count = functions->symbols->functions.count;
    SCOPED(vector_free) address_ranges ranges = {0};
    unit_ranges(unit, &unit->root.die, &ranges);
    vector_for_each (range, &ranges)
        for (size_t i = first_from(symbols, count, elf_address, range->low);
             i < count && symbols[i].elf_address < range->high; i++)
            note_symbol(functions, &symbols[i]);
}

static bool is_from(struct functions *functions, const struct origin *origin, const char *front_end)
{
    const char *producer =
        die_string(unit_contents(debug_info_unit(functions->info, origin->home)), DW_AT_producer);
    return producer && starts_with(producer, front_end);
}

/* Up to 15, gcc falls back on a name from the source. Under -flto it has forgotten that one, and
 * demangles the symbol's. */
static const char *name_from_source(struct functions *functions, size_t unit,
                                    const struct origin *inlined)
{
    const struct unit *units = functions->info->units.items;
    if (inlined->home == unit || units[unit].gcc_major >= GCC_THAT_MATCHES_CALLS ||
        !inlined->instance || inlined->instance >= units[inlined->home].end_offset ||
        units[unit].is_skeleton || !is_from(functions, inlined, "GNU C++"))
        return inlined->name;
    auto_free char *name = qualified_name(&functions->gcc_names->scopes, functions->info,
                                          inlined->home, inlined->instance);
    struct string_pool *names = &functions->names;
    return name ? string_pool_text(names, string_pool_add(names, name, strlen(name)))
                : inlined->name;
}

/* gcc gives no linkage name to a function that is local to its unit, but an out-of-line copy has a
 * symbol. Link-time optimization may have put that copy into any unit. */
static const char *name_of_local(struct functions *functions, size_t unit,
                                 const struct origin *inlined)
{
    size_t units = functions->info->units.count;
    if (!functions->gcc_names) {
        functions->gcc_names = NEW(struct gcc_names);
        *functions->gcc_names = (struct gcc_names){TABLE_OF(struct instance_name, key),
                                                   memory_new(units, sizeof(bool)), scopes_new()};
    }
    if (inlined->home != unit && !functions->gcc_names->is_unit_read[inlined->home])
        for (size_t other = 0; other < units; other++)
            note_unit(functions, other);
    note_unit(functions, unit);
    if (!inlined->instance)
        return inlined->name;
    struct instance_name *known =
        table_insert(&functions->gcc_names->instances,
                     &(struct instance_key){inlined->home, inlined->instance}, NULL);
    return known->name = known->name ?: name_from_source(functions, unit, inlined);
}

const char *inlined_function_name(struct functions *functions, size_t unit,
                                  const struct origin *inlined)
{
    const struct unit *compiled = &functions->info->units.items[unit];
    if (compiled->producer != PRODUCER_GCC)
        return inlined->name;
    if (!inlined->has_linkage_name)
        return name_of_local(functions, unit, inlined);
    /* It takes the plain name for whichever variant the source calls. */
    return compiled->gcc_major >= GCC_THAT_MATCHES_CALLS && name_unified_digit(inlined->name)
               ? inlined->plain_name
               : inlined->name;
}

bool function_has_gcc_label(struct functions *functions, struct function *function)
{
    const struct origin *origin = function_origin(functions, function);
    if (function_producer(functions, function) != PRODUCER_GCC || !origin->has_linkage_name ||
        name_is_mangled(origin->name))
        return false;
    return is_from(functions, origin, "GNU C");
}

bool function_is_dropped_by_gcc(struct functions *functions, struct function *function)
{
    if (function->unit == NO_UNIT ||
        debug_info_unit(functions->info, function->unit)->gcc_major != GCC_THAT_MATCHES_CALLS)
        return false;
    const char *symbol = function_part_symbol(functions, function->ranges.items[0].low);
    const char *name = function_origin(functions, function)->name;
    size_t length = strlen(name);
    /* As `foo.avx2` is of `foo`. A nested function of C is `foo.0`. */
    return symbol && !strncmp(symbol, name, length) && symbol[length] == '.' &&
           name_source_length(symbol) > length && !isdigit((unsigned char)symbol[length + 1]);
}
