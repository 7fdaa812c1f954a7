#include "optimize/bolt.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/input.h"
#include "base/shell.h"
#include "symbolmap/debug_file.h"

enum { OLDEST_BOLT = 18, MOST_SKIPS = 16 };

/* Not -icf, which gives different functions one address, nor -plt, which needs eager binding. With
 * -inline-small-functions, BOLT crashes as it updates the debug info of two units. */
#define OPTIONS                                                                                    \
    "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold "          \
    "-split-eh -update-debug-sections"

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
    auto_free char *path = path_beside(profile, BOLT_SKIPS), *skips = shell_word(path);
    return string_format("%s %s -data %s -skip-funcs-file=%s -o %s " OPTIONS "%s", command, from,
                         data, skips, to, post_link == POST_LINK_BOLT_HUGE ? " -hugify" : "");
}

/* The last function that BOLT could not move, without the suffixes that vary, or NULL. */
static char *refused_function(const char *log)
{
    static const char before[] = " in function ";
    SCOPED(input_close) struct input input = {0};
    auto_error struct error *error = input_open(&input, log);
    char *name = NULL;
    for (const char *line; !error && (line = input_line(&input));) {
        const char *found = strstr(line, "--skip-funcs") ? strstr(line, before) : NULL;
        if (!found)
            continue;
        found += strlen(before);
        free(name);
        name = string_format("%.*s", (int)strcspn(found, "./("), found);
    }
    return name;
}

struct error *bolt_run(const char *line, const char *profile, struct run_request request)
{
    auto_free char *path = path_beside(profile, BOLT_SKIPS), *skipped = NULL;
    for (unsigned tries = 0;; tries++) {
        FILE *skips = fopen(path, "ae");
        if (skips && skipped)
            fprintf(skips, "%s([./].*)?\n", skipped);
        if (!skips || fclose(skips))
            return error_system(errno, "cannot write %s", path);
        auto_error struct error *error = run_shell(line, request, NULL);
        auto_free char *refused =
            error && error->code != EINTR ? refused_function(request.log) : NULL;
        if (!refused || tries == MOST_SKIPS || (skipped && !strcmp(refused, skipped)))
            return TAKE(error);
        free(skipped);
        skipped = TAKE(refused);
    }
}

bool bolt_has_skips(const char *profile)
{
    auto_free char *path = path_beside(profile, BOLT_SKIPS);
    struct stat status;
    return !stat(path, &status) && status.st_size;
}
