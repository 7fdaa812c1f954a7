#include "symbolmap/demangle.h"

#include <setjmp.h>

#include "base/vector.h"
#include "symbolmap/libiberty.h"
#include "symbolmap/names.h"

/* Each back reference in a mangled name can double its length. */
enum { MAX_LENGTH = 16 << 10 };

struct result {
    jmp_buf too_long;
    size_t length;
    char text[MAX_LENGTH];
};

static void append(const char *piece, size_t length, void *context)
{
    struct result *result = context;
    if (length > MAX_LENGTH - result->length)
        longjmp(result->too_long, 1);
    memcpy(result->text + result->length, piece, length);
    result->length += length;
}

/* Rust goes first, since its legacy names are valid C++ names too. */
static bool demangle(const char *name, int options, struct result *result)
{
    result->length = 0;
    if (setjmp(result->too_long))
        return false;
    if (rust_demangle_callback(name, options, append, result))
        return true;
    result->length = 0;
    return cplus_demangle_v3_callback(name, options, append, result);
}

static bool skip(const char **text, const char *end, const char *word)
{
    size_t length = strlen(word);
    bool found = (size_t)(end - *text) >= length && !memcmp(*text, word, length);
    *text += found ? length : 0;
    return found;
}

/* Brackets that follow no name hold one of Rust's types, and stay. */
static void abridge(struct result *result)
{
    const char *next = result->text, *end = next + result->length;
    size_t length = 0, depth = 0;
    while (next < end) {
        const char *start = next;
        if (skip(&next, end, "(anonymous namespace)::"))
            continue;
        bool is_hidden = depth;
        if (skip(&next, end, "operator") || skip(&next, end, "->")) {
            while (*start == 'o' && next < end && strchr("<>=-", *next))
                next++;
        } else if (*next++ == '<') {
            depth += depth || (length && !strchr("<:(&", result->text[length - 1]));
        } else if (*start == '>' && depth) {
            is_hidden = --depth;
        }
        if (!is_hidden) {
            memmove(result->text + length, start, (size_t)(next - start));
            length += (size_t)(next - start);
        }
    }
    result->length = length;
}

char *name_demangled(const char *name, enum name_form form)
{
    if (*name != '_')
        return string_copy(name);
    size_t length = name_stripped_length(name);
    const char *suffix = name + length, *unique = strstr(name, ".__uniq.");
    auto_free char *bare = string_copy(name);
    bare[unique ? (size_t)(unique - name) : length] = '\0';
    struct result result;
    if (!demangle(bare, form == NAME_FULL ? DMGL_PARAMS | DMGL_RET_DROP : 0, &result))
        return string_copy(name);
    if (form == NAME_BRIEF)
        abridge(&result);
    return string_format("%.*s%s", (int)result.length, result.text, suffix);
}
