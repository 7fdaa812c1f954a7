#include "pipeline/own_code.h"

#include <fnmatch.h>

#include "base/number.h"
#include "base/prefix.h"
#include "counts/outside.h"
#include "symbolmap/debug_access.h"
#include "symbolmap/debug_file.h"
#include "toolchain/toolchain.h"

enum { SHORTEST_TELLING_NAME = 3 };

static bool matches_any(const char *text, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (!fnmatch(*patterns, text, 0))
            return true;
    return false;
}

bool is_in_system_folder(const char *path)
{
    static const char *const folders[] = {"/bin/*",     "/sbin/*",     "/lib/*",    "/lib64/*",
                                          "/usr/bin/*", "/usr/sbin/*", "/usr/lib*", NULL};
    return matches_any(path, folders);
}

bool is_dynamic_linker(const char *path)
{
    static const char *const names[] = {"ld.so*", "ld-linux*.so*", "ld-musl-*", "ld-2.*.so", NULL};
    return matches_any(basename(path), names);
}

static bool is_runtime_library(const char *path)
{
    static const char *const stems[] = {
        "libc",      "libm",      "libmvec",    "libpthread", "libdl",   "librt",
        "libresolv", "libgcc_s",  "libstdc++",  "libatomic",  "libgomp", "libgfortran",
        "libc++",    "libc++abi", "libunwind",  "libomp",     "libasan", "libtsan",
        "libubsan",  "libstd",    "libquadmath"};
    const char *name = basename(path);
    for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
        const char *rest = name + MIN(strlen(stems[i]), strlen(name));
        /* A version or a hash may follow, as in libm-2.31.so. */
        if (starts_with(name, stems[i]) &&
            (!strncmp(rest, ".so", 3) ||
             (*rest == '-' && strspn(rest + 1, "0123456789abcdef.") > 3)))
            return true;
    }
    return is_dynamic_linker(path);
}

bool is_program_file(const struct elf_file *file)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return !is_runtime_library(file->path);
    return gelf_getehdr(file->elf, &header) && header.e_type == ET_EXEC;
}

static bool holds_debug_info(const struct elf_file *file)
{
    SCOPED(elf_image_free_guard) struct elf_image *image = NULL;
    auto_error struct error *error = elf_image_of(file, &image);
    return !error && elf_image_section(image, ".debug_info");
}

static struct error *check_unlike_the_system(const void *context)
{
    const struct debug_source *source = context;
    SCOPED(symbolizer_free_guard) struct symbolizer *symbolizer = NULL;
    TRY(symbolizer_open(source->binary, (struct symbolizer_options){source->debug_file},
                        &symbolizer));
    return toolchain_of_binary(symbolizer).compiler == &gcc_compiler
               ? error_new("gcc built it, like the system")
               : NULL;
}

/* debuginfod is not asked: it has the debug info of every system library. */
static bool has_installed_debug_info_unlike_the_system(const struct sampled_build *library)
{
    SCOPED(path_list_free) path_list paths = build_id_paths(&library->id);
    vector_for_each (path, &paths) {
        auto_free char *debug_file = string_format("%s.debug", *path);
        if (access(debug_file, F_OK))
            continue;
        const struct debug_source source = {library->file, debug_file};
        auto_error struct error *error =
            debug_access.run(&(struct debug_job){check_unlike_the_system, &source, &source, 1});
        if (!error)
            return true;
    }
    return false;
}

bool is_own_library(const struct sampled_build *library, const char *program)
{
    const char *path = build_path(library), *name = program ? basename(program) : "";
    if (library->is_executable || outside_name(&library->id) || is_runtime_library(path))
        return false;
    if (!is_in_system_folder(path) || (strlen(name) >= SHORTEST_TELLING_NAME && strstr(path, name)))
        return true;
    return library->file &&
           (holds_debug_info(library->file) || has_installed_debug_info_unlike_the_system(library));
}
