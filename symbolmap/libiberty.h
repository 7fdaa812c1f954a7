/* libiberty's demanglers. Debian gives their header a folder, and Fedora does not. */
#pragma once

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
