#include "symbolmap/visibility.h"

#include "symbolmap/names.h"

/* A GUID of 0 tells that the unit has been searched. */
struct definition {
    struct definition_key {
        uint64_t unit, guid, line;
    } key;
};

bool functions_share_unit(struct functions *functions, struct function *caller,
                          struct function *callee)
{
    return function_origin(functions, caller)->home == function_origin(functions, callee)->home;
}

struct unit_definitions *unit_definitions_new(void)
{
    struct unit_definitions *definitions = NEW(struct unit_definitions);
    definitions->table = TABLE_OF(struct definition, key);
    return definitions;
}

void unit_definitions_free(struct unit_definitions *definitions)
{
    if (definitions)
        table_free(&definitions->table);
    free(definitions);
}

/* clang describes a class with virtual functions only where it makes their table. Those that the
 * class defines in place are then compiled too, even if nothing is left of them later. gcc's
 * classes hold only declarations, and are most of its debug info. */
static void note_definitions(struct debug_info *info, struct table *definitions, size_t unit,
                             const struct die *parent, unsigned depth)
{
    bool searches_classes = info->units.items[unit].producer != PRODUCER_GCC;
    die_for_each_child (child, parent, depth) {
        Dwarf_Half tag = die_tag(&child);
        bool is_class = tag == DW_TAG_class_type || tag == DW_TAG_structure_type;
        if (tag == DW_TAG_namespace || (is_class && searches_classes))
            note_definitions(info, definitions, unit, &child, depth + 1);
        if (tag != DW_TAG_subprogram ||
            (die_has(&child, DW_AT_declaration) && !die_has(&child, DW_AT_virtuality)))
            continue;
        struct origin origin = debug_info_origin(info, unit, &child);
        if (origin.name)
            table_insert(definitions,
                         &(struct definition_key){unit, name_guid(origin.name), origin.line}, NULL);
    }
}

/* A C++ inline function is compiled in each unit that needs it. The linker keeps the code of one
 * copy, and the debug info of all. */
static bool has_copy(struct debug_info *info, struct table *definitions, size_t unit,
                     const struct origin *origin)
{
    if (!info || unit >= info->units.count || !origin->is_external ||
        !name_is_mangled(origin->name))
        return false;
    bool is_new;
    table_insert(definitions, &(struct definition_key){unit}, &is_new);
    if (is_new)
        note_definitions(info, definitions, unit, unit_contents(debug_info_unit(info, unit)), 0);
    return table_find(definitions,
                      &(struct definition_key){unit, name_guid(origin->name), origin->line});
}

bool function_is_visible(struct functions *functions, struct unit_definitions *definitions,
                         struct function *caller, struct function *callee)
{
    return functions_share_unit(functions, caller, callee) ||
           has_copy(functions->info, &definitions->table, function_origin(functions, caller)->home,
                    function_origin(functions, callee));
}
