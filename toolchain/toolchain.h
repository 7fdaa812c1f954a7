/* Which compiler, of which version, made a binary or stands behind a command, and the flags that it
 * needs. Each compiler has a file of its own, which fills in a `struct compiler`. */
#pragma once

#include <jansson.h>

#include "symbolmap/symbolizer.h"

/* Zeroed, it is unknown. Flags must then suit every version that is supported. */
struct compiler_version {
    unsigned major, minor;
};

/* What the flags for a profile depend on. */
struct profile_traits {
    const char *path;   /* absolute */
    const char *format; /* as in `struct compiler` */
    bool is_from_timer, is_flow_sensitive, has_probes;
    bool has_stripped_names, has_coroutines; /* see profile/marks.h */
    bool allows_merging; /* of code from several lines, at the next profile's expense */
    uint32_t hot_share;  /* see profile/summary.h */
    unsigned gcc_major;  /* the release that a profile in gcc's format is for */
};

struct compiler {
    const char *name;
    const char *commands[3];      /* what it is installed as, but for a target and a version */
    const char *version_argument; /* makes it print its version */
    const char *format;           /* the --format that it reads; "text" includes extbinary */
    const char *variables[4];     /* from which build systems take its flags, up to a NULL */
    /* Whether `text` is this compiler's: a DW_AT_producer, a string of .comment, or what its
     * command says of its version. Sets `version` only then. */
    bool (*recognize)(const char *text, struct compiler_version *version);
    /* Appends the flags for a build that can be profiled, and that uses `profile` unless NULL. */
    struct error *(*add_flags)(struct compiler_version version,
                               const struct profile_traits *profile, json_t *flags);
    /* The same for a build with link-time optimization, which they turn on. May be NULL. */
    struct error *(*add_lto_flags)(struct compiler_version version,
                                   const struct profile_traits *profile, json_t *flags);
};

extern const struct compiler clang_compiler, gcc_compiler, go_compiler, rustc_compiler;

struct toolchain {
    const struct compiler *compiler; /* NULL if unknown */
    struct compiler_version version;
};

/* NULL if there is none. */
const struct compiler *compiler_named(const char *name);

/* Asks a command such as "gcc-14", "/opt/x/bin/cc" or "ccache clang++". Where it is not installed,
 * its name must tell. */
MUST_CHECK struct error *toolchain_of_command(const char *command, struct toolchain *toolchain);

struct toolchain toolchain_of_unit(const struct unit *unit);

struct toolchain toolchain_of_main(struct symbolizer *symbolizer);

/* That of `main`. In a library it is the one that compiled most of the code with debug info.
 * Failing those, it is one that .comment names. */
struct toolchain toolchain_of_binary(struct symbolizer *symbolizer);

/* Appends strings to the array `flags`. `profile` may be NULL. Without a compiler, they are for the
 * one that reads the profile, or for clang. */
MUST_CHECK struct error *toolchain_flags(struct toolchain toolchain,
                                         const struct profile_traits *profile, bool with_lto,
                                         json_t *flags);

/* For the compilers' own files. */

/* Reads "MAJOR" or "MAJOR.MINOR" at the start of `text`. */
bool compiler_version_read(const char *text, struct compiler_version *version);

/* The same after the first `marker` in `text`. */
bool compiler_version_after(const char *text, const char *marker, struct compiler_version *version);

void flags_add(json_t *flags, const char *format, ...) PRINTF_LIKE(2);
