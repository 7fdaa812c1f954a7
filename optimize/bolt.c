#include "optimize/bolt.h"

#include "base/files.h"
#include "base/shell.h"

enum { OLDEST_BOLT = 18 };

/* Not -icf, which gives different functions one address, nor -plt, which needs eager binding. */
#define OPTIONS                                                                                    \
    "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold "          \
    "-split-eh -inline-small-functions -update-debug-sections"

/* BOLT looks for the library of -hugify beside the path that started it, and follows no link. */
char *find_bolt(void)
{
    auto_free char *name = find_llvm_command("llvm-bolt", OLDEST_BOLT);
    auto_free char *path = name ? find_command(name) : NULL;
    return path ? realpath(path, NULL) : NULL;
}

struct error *bolt_aggregate(const char *bolt, const char *binary, const char *counts,
                             const char *profile, struct run_request request)
{
    const char *const arguments[] = {bolt,   binary, "-aggregate-only", "-pa", "-p",
                                     counts, "-o",   profile,           NULL};
    request.arguments = (char *const *)arguments;
    return error_prefix(run_program(&request, NULL), "%s", bolt);
}

char *bolt_command(const char *bolt, enum post_link post_link, const char *binary,
                   const char *profile, const char *output)
{
    auto_free char *from = shell_word(binary), *data = shell_word(profile);
    auto_free char *to = shell_word(output), *command = shell_word(bolt);
    return string_format("%s %s -data %s -o %s " OPTIONS "%s", command, from, data, to,
                         post_link == POST_LINK_BOLT_HUGE ? " -hugify" : "");
}
