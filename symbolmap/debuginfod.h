/* Fetches files by their build id from the servers in DEBUGINFOD_URLS. */
#pragma once

#include "base/error.h"
#include "elf/build_id.h"

enum debuginfod_kind { DEBUGINFOD_DEBUG_INFO, DEBUGINFOD_EXECUTABLE };

/* Sets `path`, which the caller frees, to the client's copy. It is left alone, and that is no
 * failure, if no server is named or none has the file. */
MUST_CHECK struct error *debuginfod_fetch(enum debuginfod_kind kind, const struct build_id *id,
                                          char **path);
