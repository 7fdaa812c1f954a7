/* Names as programmers write them, from C++'s and Rust's mangling. */
#pragma once

enum name_form {
    NAME_FULL,  /* with its parameters */
    NAME_SHORT, /* without them */
    NAME_BRIEF, /* also without template arguments and anonymous namespaces */
};

/* A name that is not mangled, or that would grow past 16 KiB, stays as it is. The caller frees the
 * result. */
char *name_demangled(const char *name, enum name_form form);
