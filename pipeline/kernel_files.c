#include "pipeline/kernel_files.h"

#include <sys/utsname.h>

#include "base/input.h"
#include "elf/kernel.h"

/* The build changes folders, so the path must be a full one. */
char *kernel_build_command(const char *profile)
{
    bool is_full = profile[*profile == '\''] == '/';
    return string_format("make LLVM=1 CLANG_AUTOFDO_PROFILE=%s%s", is_full ? "" : "$PWD/", profile);
}

/* `list` is a modules.order, whose paths are relative to `folder`. In a build's tree they end in
 * .o, and where the modules are installed in .ko. */
static void add_listed(const char *list, const char *folder, const char *ran_at, path_list *places)
{
    SCOPED(input_close) struct input input = {0};
    auto_error struct error *error = input_open(&input, list);
    for (const char *line; !error && (line = input_line(&input));) {
        const char *ending = strchr(basename(line), '.');
        if (ending && names_same_module(line, ran_at))
            vector_push(places, string_format("%s/%.*s.ko", folder, (int)(ending - line), line));
    }
}

void add_module_places(const char *vmlinux, const char *ran_at, path_list *places)
{
    auto_free char *folder = path_beside(vmlinux, ".");
    auto_free char *list = path_beside(vmlinux, "modules.order");
    add_listed(list, folder, ran_at, places);
    vector_push(places, path_beside(vmlinux, basename(ran_at)));
}

path_list usual_kernel_places(const struct build_id *id, const char *ran_at)
{
    path_list places = {0};
    struct utsname system = {0};
    uname(&system);
    auto_free char *installed = string_format("/lib/modules/%s", system.release);
    auto_free char *debug = string_format("/usr/lib/debug%s", installed);
    auto_free char *built = string_format("%s/build/vmlinux", installed);
    if (!strcmp(ran_at, VMLINUX_PATH)) {
        vector_push(&places, string_format("%s/vmlinux", debug));
        vector_push(&places, string_format("/usr/lib/debug/boot/vmlinux-%s", system.release));
        vector_push(&places, string_format("/boot/vmlinux-%s", system.release));
        vector_push(&places, TAKE(built));
    } else {
        auto_free char *list = string_format("%s/modules.order", installed);
        add_listed(list, debug, ran_at, &places);
        add_module_places(built, ran_at, &places);
        add_listed(list, installed, ran_at, &places);
    }
    SCOPED(path_list_free) path_list by_id = build_id_paths(id);
    vector_for_each (path, &by_id) {
        vector_push(&places, string_copy(*path));
        vector_push(&places, string_format("%s.debug", *path));
    }
    return places;
}
