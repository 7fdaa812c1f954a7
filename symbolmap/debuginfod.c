#include "symbolmap/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

#define FUNCTION(name) ((__typeof__(&name))dlsym(library, #name))

/* The client library is loaded only when it is asked for: with curl and TLS behind it, linking it
 * would slow the start of every command, and put them into the daemon. */
struct error *debuginfod_fetch(enum debuginfod_kind kind, const struct build_id *id, char **path)
{
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!id->size || !servers || !*servers)
        return NULL;
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
    if (!library)
        return error_new("DEBUGINFOD_URLS is set, but %s", dlerror());
    debuginfod_client *client = FUNCTION(debuginfod_begin)();
    if (!client)
        return NULL;
    auto_close int fd = (kind == DEBUGINFOD_EXECUTABLE ? FUNCTION(debuginfod_find_executable)
                                                       : FUNCTION(debuginfod_find_debuginfo))(
        client, id->bytes, id->size, path);
    FUNCTION(debuginfod_end)(client);
    return fd >= 0 || fd == -ENOENT ? NULL : error_system(-fd, "asking %s failed", servers);
}
