#include "symbolmap/names.h"

#include <ctype.h>
#include <md5.h>
#include <string.h>

#include "arch/arch.h"
#include "base/cursor.h"
#include "base/prefix.h"
#include "base/scope.h"

static const char digits[] = "0123456789";

enum suffix_kind {
    CLONE = 1,
    SPLIT_PART,
    OUTLINED_REST,
    COROUTINE_STEP,
    RENAMED_STATIC,
    CFI_BODY,
    HASHED_STATIC
};

/* Each may be followed by a dot and a number. */
static const struct {
    const char *word;
    enum suffix_kind kind;
} compiler_suffixes[] = {
    {"cold", SPLIT_PART},       {"warm", SPLIT_PART},         {"eh", SPLIT_PART},
    {"__part", SPLIT_PART},     {"part", OUTLINED_REST},      {"isra", CLONE},
    {"constprop", CLONE},       {"localalias", CLONE},        {"specialized", CLONE},
    {"resume", COROUTINE_STEP}, {"destroy", COROUTINE_STEP},  {"cleanup", COROUTINE_STEP},
    {"llvm", RENAMED_STATIC},   {"lto_priv", RENAMED_STATIC}, {"cfi", CFI_BODY},
};

/* Skips the counted identifiers that follow `_ZN`, in which Rust writes `::` as two dots. */
static const char *skip_mangled_path(const char *name)
{
    if (!starts_with(name, "_ZN"))
        return name;
    const char *next = name + strlen("_ZN");
    while (isdigit((unsigned char)*next)) {
        char *identifier;
        size_t length = strtoul(next, &identifier, 10);
        if (strnlen(identifier, length) < length)
            break;
        next = identifier + length;
    }
    return next;
}

size_t name_stripped_length(const char *name)
{
    static const char unique[] = ".__uniq.";
    if (starts_with(name, "_GLOBAL__sub_I_")) /* the name of a source file follows */
        return strlen(name);
    const char *end = strstr(name, unique);
    if (end)
        end += strlen(unique) + strspn(end + strlen(unique), digits);
    else
        end = strchrnul(skip_mangled_path(name), '.');
    return end == name ? strlen(name) : (size_t)(end - name);
}

/* The kind of the compiler's suffix that `dot` starts, or 0. */
static unsigned suffix_kind(const char *dot)
{
    size_t length = strcspn(dot + 1, ".");
    if (length == MD5_DIGEST_STRING_LENGTH - 1 && strspn(dot + 1, "0123456789abcdef") == length)
        return HASHED_STATIC;
    for (size_t i = 0; i < ARRAY_SIZE(compiler_suffixes); i++)
        if (strlen(compiler_suffixes[i].word) == length &&
            !strncmp(dot + 1, compiler_suffixes[i].word, length))
            return compiler_suffixes[i].kind;
    return 0;
}

size_t name_source_length(const char *name)
{
    const char *end = name + name_stripped_length(name);
    while (*end && !suffix_kind(end))
        end = strchrnul(end + 1, '.');
    return (size_t)(end - name);
}

static bool has_suffix(const char *name, enum suffix_kind kind)
{
    for (const char *dot = name + name_stripped_length(name); *dot; dot = strchrnul(dot + 1, '.'))
        if (suffix_kind(dot) == kind)
            return true;
    return false;
}

bool name_is_split_part(const char *name)
{
    return has_suffix(name, SPLIT_PART);
}

bool name_is_outlined_rest(const char *name)
{
    return has_suffix(name, OUTLINED_REST);
}

bool name_is_coroutine_step(const char *name)
{
    return has_suffix(name, COROUTINE_STEP);
}

bool names_have_same_source(const char *a, const char *b)
{
    size_t length = name_source_length(a);
    return length == name_source_length(b) && !strncmp(a, b, length);
}

bool name_is_renamed_static(const char *name)
{
    return has_suffix(name, RENAMED_STATIC) || has_suffix(name, HASHED_STATIC);
}

bool name_is_for_type_checks(const char *name)
{
    return has_suffix(name, CFI_BODY) || has_suffix(name, HASHED_STATIC);
}

bool name_is_of_coroutine_handle(const char *name)
{
    static const char *const starts[] = {"_ZNKSt", "_ZNSt"};
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
        if (starts_with(name, starts[i]))
            return strstr(name, "16coroutine_handleI");
    return false;
}

bool name_resumes_coroutine(const char *name)
{
    return name_is_of_coroutine_handle(name) &&
           (strstr(name, "E6resume") || strstr(name, "E7destroy"));
}

bool name_is_mangled(const char *name)
{
    return starts_with(name, "_Z") || starts_with(name, "_R");
}

bool name_is_cut_rust(const char *name)
{
    return memchr(name, '.', (size_t)(skip_mangled_path(name) - name));
}

bool name_is_destructor(const char *name)
{
    size_t length = name_stripped_length(name), ending = strlen("D2Ev");
    if (length < ending)
        return false;
    const char *end = name + length - ending;
    return end[0] == 'D' && isdigit((unsigned char)end[1]) && starts_with(end + 2, "Ev");
}

bool name_is_base_variant(const char *name)
{
    return starts_with(name, "_ZN") &&
           (strstr(name, "C2E") || strstr(name, "C2B") || strstr(name, "D2Ev"));
}

bool names_are_variants(const char *a, const char *b)
{
    size_t length = name_stripped_length(a), at = 0;
    if (!starts_with(a, "_Z") || length != name_stripped_length(b))
        return false;
    while (at < length && a[at] == b[at])
        at++;
    /* C1 and C2, D1 and D2, or CI1 and CI2 for an inherited constructor. */
    return at && at < length && strchr("CDI", a[at - 1]) && strchr("12", a[at]) &&
           strchr("12", b[at]) && !strncmp(a + at + 1, b + at + 1, length - at - 1);
}

bool name_is_branch_thunk(const char *name)
{
    return arch_thunk_named(name) != NO_THUNK;
}

uint64_t name_guid(const char *name)
{
    MD5_CTX context;
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Init(&context);
    MD5Update(&context, (const uint8_t *)name, strlen(name));
    MD5Final(digest, &context);
    return cursor_u64(&(struct cursor){digest, sizeof digest});
}
