#include "pipeline/format_choice.h"

#include "elf/kernel.h"
#include "profile/format/gcc.h"
#include "toolchain/go.h"

const struct format *format_for_toolchain(struct toolchain toolchain)
{
    const struct format *format = default_format;
    if (toolchain.compiler)
        error_free(format_named(toolchain.compiler->format, &format));
    return format;
}

unsigned format_gcc_major(const struct format *format, struct toolchain toolchain)
{
    if (format->gcc_major)
        return format->gcc_major;
    return toolchain.compiler == &gcc_compiler ? toolchain.version.major : 0;
}

bool toolchain_reads(struct toolchain reader, const struct format *format,
                     struct toolchain written_for)
{
    const struct format *own = format_for_toolchain(reader);
    if (!own->is_for_gcc)
        return format == own || (format->is_for_llvm && own->is_for_llvm);
    return format->is_for_gcc && gcc_generation_of(reader.version.major) ==
                                     gcc_generation_of(format_gcc_major(format, written_for));
}

const struct format *keeping_flow_sensitivity(const struct pipeline_options *options,
                                              const struct format *format)
{
    if (!options->format && !options->raw && !options->is_for_terminal && format->is_for_llvm)
        error_free(format_named("extbinary", &format));
    return format;
}

struct error *choose_format(const struct pipeline_options *options, struct toolchain toolchain,
                            const struct elf_file *binary, const struct format **format)
{
    const char *path = binary ? binary->path : NULL;
    const struct format *for_go = format_for_toolchain((struct toolchain){&go_compiler});
    bool is_go = toolchain.compiler == &go_compiler;
    auto_error struct error *too_old = is_go ? go_check_version(toolchain.version) : NULL;
    if (options->format == for_go && path && !is_go)
        return error_cure(error_new("%s was not built by Go", path), "Leave out --format.");
    if (options->format == for_go && too_old)
        return error_prefix(TAKE(too_old), "%s", path ?: "the profile");
    bool keeps_text = options->raw || options->is_for_terminal || too_old;
    *format =
        options->format || keeps_text ? options_format(options) : format_for_toolchain(toolchain);
    if (binary && is_kernel_file(binary))
        *format = keeping_flow_sensitivity(options, *format);
    return NULL;
}
