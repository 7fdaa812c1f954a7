#include "symbolmap/dwarf/file.h"

#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Obj_Access_Interface_a access_interface;
typedef Dwarf_Obj_Access_Methods_a access_methods;
typedef Dwarf_Obj_Access_Section_a access_section;
typedef Dwarf_Unsigned section_number;
typedef Dwarf_Small byte_order;
#define LEAST_BYTE_FIRST DW_END_little
#define METHOD(name) .om_##name
#define FIELD(name) .as_##name
#define finish_debug(debug) dwarf_object_finish(debug)
#define free_ranges dwarf_dealloc_ranges
#else
typedef Dwarf_Obj_Access_Interface access_interface;
typedef Dwarf_Obj_Access_Methods access_methods;
typedef Dwarf_Obj_Access_Section access_section;
typedef Dwarf_Half section_number;
typedef Dwarf_Endianness byte_order;
#define LEAST_BYTE_FIRST DW_OBJECT_LSB
#define METHOD(name) .name
#define FIELD(name) .name
#define finish_debug(debug) dwarf_object_finish(debug, &(Dwarf_Error){0})
#define free_ranges dwarf_ranges_dealloc

/* This version steps over four bytes for the forms of three, which clang uses in a unit that has
 * more than 65,535 names. The Makefile has the linker send its calls here. */
typedef int value_sizer(Dwarf_Debug debug, Dwarf_Unsigned form, Dwarf_Half version,
                        Dwarf_Half address_size, Dwarf_Small *value, int offset_size,
                        Dwarf_Unsigned *size, Dwarf_Small *end, Dwarf_Error *error);
value_sizer __real__dwarf_get_size_of_val, __wrap__dwarf_get_size_of_val;

int __wrap__dwarf_get_size_of_val(Dwarf_Debug debug, Dwarf_Unsigned form, Dwarf_Half version,
                                  Dwarf_Half address_size, Dwarf_Small *value, int offset_size,
                                  Dwarf_Unsigned *size, Dwarf_Small *end, Dwarf_Error *error)
{
    if (form != DW_FORM_strx3 && form != DW_FORM_addrx3)
        return __real__dwarf_get_size_of_val(debug, form, version, address_size, value, offset_size,
                                             size, end, error);
    *size = 3;
    return DW_DLV_OK;
}
#endif

/* The largest comes first, so that its compressed copy is gone before the others are loaded. */
static const struct {
    const char *name, *split_name;
    unsigned column; /* in a package's index, or 0 if its units share the section whole */
} wanted_sections[] = {
    {".debug_info", ".debug_info.dwo", DW_SECT_INFO},
    {".debug_abbrev", ".debug_abbrev.dwo", DW_SECT_ABBREV},
    {".debug_str", ".debug_str.dwo"},
    {".debug_str_offsets", ".debug_str_offsets.dwo", DW_SECT_STR_OFFSETS},
    {".debug_rnglists", ".debug_rnglists.dwo", DW_SECT_RNGLISTS},
    {".debug_ranges", NULL},
    {".debug_addr", NULL},
    {".debug_line", NULL},
    {".debug_line_str", NULL},
};

/* A package's index, and the further sections that libdwarf holds it against. */
static const char *const package_sections[] = {".debug_cu_index",    ".debug_line.dwo",
                                               ".debug_loc.dwo",     ".debug_loclists.dwo",
                                               ".debug_macinfo.dwo", ".debug_macro.dwo"};

struct dwarf_access {
    access_interface interface;
    size_t count;
    struct {
        const char *name;
        struct cursor content;
    } sections[1 + ARRAY_SIZE(wanted_sections) + ARRAY_SIZE(package_sections)]; /* 0 is none */
};

static int get_section_info(void *object, section_number number, access_section *info, int *error)
{
    (void)error;
    const struct dwarf_access *access = object;
    *info = (access_section){FIELD(name) = access->sections[number].name,
                             FIELD(type) = number ? SHT_PROGBITS : SHT_NULL,
                             FIELD(size) = access->sections[number].content.left};
    return DW_DLV_OK;
}

static int load_section(void *object, section_number number, Dwarf_Small **bytes, int *error)
{
    (void)error;
    *bytes = (Dwarf_Small *)((struct dwarf_access *)object)->sections[number].content.next;
    return DW_DLV_OK;
}

static Dwarf_Unsigned get_section_count(void *object)
{
    return ((struct dwarf_access *)object)->count;
}

static byte_order get_byte_order(void *object)
{
    (void)object;
    return LEAST_BYTE_FIRST;
}

static Dwarf_Small get_word_size(void *object)
{
    (void)object;
    return sizeof(uint64_t);
}

/* libdwarf holds sizes against this, so it is the size that the file would have uncompressed. */
__attribute__((unused)) static Dwarf_Unsigned get_filesize(void *object)
{
    const struct dwarf_access *access = object;
    Dwarf_Unsigned size = sizeof(Elf64_Ehdr);
    for (size_t i = 0; i < access->count; i++)
        size += sizeof(Elf64_Shdr) + access->sections[i].content.left;
    return size;
}

static const access_methods methods = {
    METHOD(get_section_info) = get_section_info,   METHOD(get_byte_order) = get_byte_order,
    METHOD(get_length_size) = get_word_size,       METHOD(get_pointer_size) = get_word_size,
    METHOD(get_section_count) = get_section_count, METHOD(load_section) = load_section,
#ifdef DW_LIBDWARF_VERSION_MAJOR
    METHOD(get_filesize) = get_filesize,
#endif
};

/* Gives NULL content if the image lacks the section. */
static struct error *add_section(struct dwarf_access *access, const struct elf_image *image,
                                 const char *name, struct cursor **content)
{
    struct elf_section *section = name ? elf_image_section(image, name) : NULL;
    *content = section ? &access->sections[access->count].content : NULL;
    if (!section)
        return NULL;
    access->sections[access->count++].name = name;
    return elf_section_load(image, section, *content);
}

static struct error *load_sections(const struct elf_image *image, struct dwarf_choice choice,
                                   struct dwarf_file *file)
{
    struct dwarf_access *access = file->access = NEW(struct dwarf_access);
    *access = (struct dwarf_access){{access, &methods}, 1, {{.name = ""}}};
    struct cursor *content;
    for (size_t i = 0; i < ARRAY_SIZE(wanted_sections); i++) {
        const char *name = choice.split ? wanted_sections[i].split_name : wanted_sections[i].name;
        unsigned column = wanted_sections[i].column;
        TRY(add_section(access, image, name, &content));
        if (content && choice.share && column) {
            cursor_take(content, choice.share->pcu_offset[column]);
            *content = cursor_part(content, choice.share->pcu_size[column]);
        }
        if (content && column == DW_SECT_RNGLISTS)
            file->range_lists = *content;
        else if (content && !strcmp(name, ".debug_line"))
            file->line_programs = *content;
    }
    bool is_package = choice.split && !choice.share && elf_image_section(image, *package_sections);
    for (size_t i = 0; is_package && i < ARRAY_SIZE(package_sections); i++)
        TRY(add_section(access, image, package_sections[i], &content));
    return NULL;
}

static struct error *unreadable(const struct dwarf_file *file, const char *cause)
{
    return error_cure(error_new("%s: cannot read the debug info: %s", file->path, cause),
                      "Copy or build it again.");
}

/* Debian 12's libdwarf frees memory twice when it meets a damaged header among these. */
static bool has_sound_headers(struct cursor range_lists)
{
    while (range_lists.left) {
        uint64_t size = cursor_u32(&range_lists), offset_size = sizeof(uint32_t);
        if (size == UINT32_MAX) {
            size = cursor_u64(&range_lists);
            offset_size = sizeof(uint64_t);
        }
        struct cursor table = cursor_part(&range_lists, size);
        uint64_t version = cursor_number(&table, 2),
                 address_and_segment_size = cursor_number(&table, 2);
        cursor_take(&table, cursor_u32(&table) * offset_size);
        if (table.failed || version != 5 || address_and_segment_size != sizeof(uint64_t))
            return false;
    }
    return true;
}

struct error *dwarf_file_open(const struct elf_image *image, struct dwarf_choice choice,
                              struct error **failure, struct dwarf_file **file)
{
    SCOPED(dwarf_file_free_guard) struct dwarf_file *opened = NEW(struct dwarf_file);
    *opened = (struct dwarf_file){.failure = failure, .path = image->path};
    TRY(load_sections(image, choice, opened));
    if (!has_sound_headers(opened->range_lists))
        return unreadable(opened, "a table of range lists is damaged");
    /* Otherwise libdwarf keeps every allocation in a table, to free what its caller forgets. */
    dwarf_set_de_alloc_flag(0);
    int result = dwarf_object_init_b(&opened->access->interface, NULL, NULL, DW_GROUPNUMBER_ANY,
                                     &opened->debug, &opened->error);
    if (result == DW_DLV_NO_ENTRY)
        return unreadable(opened, "it has no DWARF sections");
    if (result == DW_DLV_ERROR) {
        struct error *error = unreadable(opened, dwarf_errmsg(opened->error));
        dwarf_dealloc(NULL, opened->error, DW_DLA_ERROR);
        return error;
    }
    *file = TAKE(opened);
    return NULL;
}

void dwarf_file_free(struct dwarf_file *file)
{
    if (!file)
        return;
    if (file->debug)
        finish_debug(file->debug);
    free(file->access);
    free(file);
}

void dwarf_file_fail(struct dwarf_file *file, const char *cause)
{
    if (!*file->failure)
        *file->failure = unreadable(file, cause);
}

bool dwarf_file_ok(struct dwarf_file *file, int result)
{
    if (result == DW_DLV_ERROR) {
        dwarf_file_fail(file, file->error ? dwarf_errmsg(file->error) : "it is damaged");
        if (file->error)
            dwarf_dealloc_error(file->debug, TAKE(file->error));
    }
    return result == DW_DLV_OK;
}

void dwarf_file_free_ranges(struct dwarf_file *file, Dwarf_Ranges *ranges, Dwarf_Signed count)
{
    free_ranges(file->debug, ranges, count);
}
