#include "toolchain/build_check.h"

#include <errno.h>

#include "elf/kernel.h"
#include "symbolmap/dwarf/lines.h"
#include "symbolmap/lto.h"
#include "symbolmap/names.h"
#include "symbolmap/probes.h"

static struct error *with_flags_cure(const struct symbolizer *symbolizer, struct error *error)
{
    error->code = ENODATA;
    return error_cure(error, is_kernel_file(symbolizer->binary)
                                 ? "Build it with LLVM=1 and CONFIG_AUTOFDO_CLANG, and sample that."
                                 : "Build it with the flags that 'sprofd flags' prints.");
}

/* That option brings flow-sensitive discriminators, which show in the symbols. */
static struct error *kernel_weakness(const struct symbolizer *symbolizer)
{
    return symbolizer->symbols.has_flow_sensitive_mark || !is_kernel_image(symbolizer->binary)
               ? NULL
               : with_flags_cure(symbolizer,
                                 error_new("%s was built without CONFIG_AUTOFDO_CLANG, so its "
                                           "profile fits no build that would use one",
                                           symbolizer->binary->path));
}

static struct error *no_first_lines(const struct symbolizer *symbolizer)
{
    if (has_probes(symbolizer))
        return with_flags_cure(symbolizer,
                               error_new("%s has pseudo-probes but was built with "
                                         "-gline-tables-only, which drops the linkage names of "
                                         "call targets; probes need -g",
                                         symbolizer->binary->path));
    return with_flags_cure(symbolizer,
                           error_new("%s was built without -fdebug-info-for-profiling, and its "
                                     "debug info does not tell where functions start",
                                     symbolizer->binary->path));
}

static struct error *no_discriminators(const struct symbolizer *symbolizer)
{
    return with_flags_cure(symbolizer,
                           error_new("%s seems built without -fdebug-info-for-profiling, so the "
                                     "branches within a line cannot be told apart",
                                     symbolizer->binary->path));
}

/* The standard library comes in either mangling, so one legacy name says nothing of the program. */
static struct error *legacy_rust_names(const struct symbolizer *symbolizer)
{
    bool has_cut_names = false, has_v0_names = false, has_legacy_main = false;
    vector_for_each (symbol, &symbolizer->symbols.functions) {
        has_cut_names |= name_is_cut_rust(symbol->name);
        has_v0_names |= !strncmp(symbol->name, "_R", 2) && !strstr(symbol->name, "___rustc");
        has_legacy_main |= !strncmp(symbol->name, "_ZN", 3) && strstr(symbol->name, "4main17h");
    }
    if (!has_legacy_main && (!has_cut_names || has_v0_names))
        return NULL;
    return error_cure(error_new("%s has Rust's legacy names, which LLVM cuts at their first dot, "
                                "so that trait methods get no profile",
                                symbolizer->binary->path),
                      "Build it with the flags that 'sprofd flags --compiler rustc' prints.");
}

/* NULL unless there is a `main` and clang compiled it with debug info. */
static const struct symbol_match *clang_main(struct symbolizer *symbolizer,
                                             const struct unit **unit)
{
    const struct symbol_entry *entry = symbol_map_matches(&symbolizer->map, "main");
    const struct symbol_match *match = entry->matches.items;
    *unit = match ? symbolizer_unit_at(symbolizer, match->symbol->elf_address) : NULL;
    return *unit && (*unit)->producer == PRODUCER_CLANG ? match : NULL;
}

struct error *build_fault(struct symbolizer *symbolizer)
{
    const struct unit *unit;
    const struct symbol_match *main = clang_main(symbolizer, &unit);
    bool lacks_line = main && !function_origin(&symbolizer->functions, main->function)->line;
    TRY(symbolizer_failure(symbolizer));
    return lacks_line ? no_first_lines(symbolizer) : NULL;
}

struct error *build_weakness(struct symbolizer *symbolizer)
{
    TRY(kernel_weakness(symbolizer));
    const struct unit *unit;
    if (!clang_main(symbolizer, &unit) || has_probes(symbolizer))
        return legacy_rust_names(symbolizer);
    SCOPED(line_table_free) struct line_table lines = {0};
    line_table_read(&lines, unit);
    return lines.has_discriminators ? NULL : no_discriminators(symbolizer);
}

/* GNU ld and gold keep the options that were meant for lld as undefined symbols: see
 * toolchain/clang.c. */
static struct error *lost_lto_options(const struct symbolizer *symbolizer)
{
    if (!symbolizer->has_lto || !any_symbol_has(symbolizer, "-plugin-opt="))
        return NULL;
    return error_cure(error_new("%s was built with link-time optimization, and its linker did not "
                                "get sprofd's options",
                                symbolizer->binary->path),
                      "Add --lto to 'sprofd flags' in both builds, or link with -fuse-ld=lld.");
}

static struct error *unprobed_code(const struct symbolizer *symbolizer,
                                   const struct symbolize_notes *notes)
{
    double all = (double)notes->described + (double)notes->undeclared + (double)notes->undescribed +
                 (double)notes->unprobed;
    struct error *error = error_new("%s has pseudo-probes, but %.0f%% of its counts are in "
                                    "functions without usable ones, which get no profile",
                                    symbolizer->binary->path, 100 * (double)notes->unprobed / all);
    error->code = ENODATA;
    return error_cure(error, "Build all of it with -fpseudo-probe-for-profiling, and without "
                             "-fsplit-machine-functions or -fbasic-block-sections.");
}

struct error *sampled_fault(const struct symbolizer *symbolizer,
                            const struct symbolize_notes *notes)
{
    if (notes->described)
        return NULL;
    if (notes->undeclared)
        return no_first_lines(symbolizer);
    if (notes->unprobed)
        return unprobed_code(symbolizer, notes);
    if (notes->undescribed)
        return with_flags_cure(symbolizer,
                               error_new("%s has no debug info for any function that was sampled",
                                         symbolizer->binary->path));
    return NULL;
}

struct error *sampled_weakness(const struct symbolizer *symbolizer,
                               const struct symbolize_notes *notes)
{
    TRY(kernel_weakness(symbolizer));
    if (notes->has_clang_units && !notes->has_clang_discriminators)
        return no_discriminators(symbolizer);
    if (notes->unprobed > notes->described / 4)
        return unprobed_code(symbolizer, notes);
    double lacking = (double)notes->undeclared + (double)notes->undescribed;
    if (lacking <= (double)notes->described / 4)
        return lost_lto_options(symbolizer) ?: legacy_rust_names(symbolizer);
    return with_flags_cure(
        symbolizer,
        error_new(
            "%.0f%% of the counts in %s are in code without the debug info that a profile needs",
            100 * lacking / (lacking + (double)notes->described), symbolizer->binary->path));
}
