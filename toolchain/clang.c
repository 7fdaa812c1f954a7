/* clang and clang++. docs/reference/flags.md gives the reasons at more length. */
#include "base/files.h"
#include "base/number.h"
#include "symbolmap/lto.h"
#include "toolchain/profile_use.h"
#include "toolchain/toolchain.h"

enum {
    FIRST_WITH_OPTIONS = 14,      /* all of those below, and the brackets around them */
    FIRST_TO_REPEAT_OPTIONS = 15, /* an older lld fails if it is given one twice */
};

/* How LLVM's options get to the linker, which generates the code under link-time optimization. */
enum linker_route {
    TO_NO_LINKER,
    TO_LLD,        /* harmless to any other, and without link-time optimization */
    TO_ANY_LINKER, /* without link-time optimization, GNU ld and gold fail */
};

struct command_line {
    json_t *flags;
    enum linker_route route;
};

static bool recognize(const char *text, struct compiler_version *version)
{
    return compiler_version_after(text, "clang version ", version);
}

/* Nothing that lld takes an LLVM option from is ignored by the other linkers. But lld alone joins
 * "-plugin-opt" to the next word before it parses any. In "-u -plugin-opt -u -plugin-opt=OPTION" it
 * thus finds the option, where the others find two names of symbols that nothing needs. Unlike -Wl,
 * -u does not make clang link when it should only precompile a header. */
static void add_link_option(struct command_line line, const char *option)
{
    if (line.route == TO_LLD) {
        flags_add(line.flags, "-u-plugin-opt");
        flags_add(line.flags, "-u-plugin-opt=%s", option);
    } else if (line.route == TO_ANY_LINKER) {
        flags_add(line.flags, "-Wl,-plugin-opt=%s", option);
    }
}

static void add_llvm_option(struct command_line line, const char *option)
{
    flags_add(line.flags, "-mllvm");
    flags_add(line.flags, "%s", option);
    add_link_option(line, option);
}

/* Code that LLVM merges from several lines gets line 0, and the next build can place neither its
 * counts nor its call targets. */
static void keep_lines_apart(struct command_line line)
{
    add_llvm_option(line, "-enable-tail-merge=false");
    add_llvm_option(line, "-simplifycfg-sink-common=false");
    add_llvm_option(line, "-simplifycfg-hoist-common=false");
}

/* Without a profile, LLVM joins conditions and runs small blocks unconditionally. Their lines are
 * lost, so every later build would take such a branch for even, and join it again. Once a profile
 * has shown a branch to be one-sided, LLVM keeps it by itself. */
static void keep_branches(struct command_line line)
{
    add_llvm_option(line, "-simplifycfg-branch-fold-threshold=0");
    add_llvm_option(line, "-phi-node-folding-threshold=0");
    add_llvm_option(line, "-two-entry-phi-node-folding-threshold=0");
    add_llvm_option(line, "-speculate-one-expensive-inst=false");
}

/* More code may count as hot; counts are made to obey the flow of control; and blocks are laid out
 * for the fewest and shortest jumps. */
static void use_profile_fully(struct command_line line, const struct profile_traits *profile)
{
    auto_free char *cutoff = string_format("-profile-summary-cutoff-hot=%u", profile->hot_share);
    add_llvm_option(line, cutoff);
    add_llvm_option(line, "-sample-profile-use-profi");
    add_llvm_option(line, "-enable-ext-tsp-block-placement");
    if (profile->is_flow_sensitive)
        add_llvm_option(line, "-enable-fs-discriminator");
}

/* With a sample profile, clang inlines no hot call before the link. All functions are then still
 * small, and ThinLTO would import most of the hot code into every unit. Here a hot callee may have
 * 1,000 instructions, as by default, but each call further down only 60% of that; and code that
 * is not hot imports little. */
static void limit_imports(struct command_line line)
{
    add_link_option(line, "-import-instr-limit=20");
    add_link_option(line, "-import-hot-multiplier=50");
    add_link_option(line, "-import-hot-evolution-factor=0.6");
}

/* By default clang cuts names at their first dot, and then cannot tell a function from its
 * versions, its OpenMP regions or a coroutine's helpers. It skips such functions as it walks the
 * profile's call graph, but not in the source's. The attribute stops the cutting, but clang leaves
 * it off those helpers.
 */
static void find_every_function(struct command_line line, const struct profile_traits *profile)
{
    if (profile->has_stripped_names || profile->has_coroutines)
        add_llvm_option(line, "-use-profiled-call-graph=false");
    if (profile->has_stripped_names)
        return;
    flags_add(line.flags, "-Xclang");
    flags_add(line.flags, "-default-function-attr");
    flags_add(line.flags, "-Xclang");
    flags_add(line.flags, "sample-profile-suffix-elision-policy=selected");
}

/* -frecord-command-line would also put the user's paths and definitions into the binary. */
static void record_profile_use(struct command_line line)
{
    flags_add(line.flags, "-Xclang");
    flags_add(line.flags, "-record-command-line");
    flags_add(line.flags, "-Xclang");
    flags_add(line.flags, PROFILE_USE_NOTE);
}

static bool is_before(struct compiler_version version, unsigned major)
{
    return version.major && version.major < major;
}

/* The other linkers need a plug-in, and an index that `ar` often cannot write. */
static bool has_lld(struct compiler_version version)
{
    auto_free char *name = find_llvm_command("ld.lld", MAX(version.major, FIRST_TO_REPEAT_OPTIONS));
    return name && !is_before(version, FIRST_TO_REPEAT_OPTIONS);
}

static void add_all(struct command_line line, struct compiler_version version,
                    const struct profile_traits *profile)
{
    /* Without the brackets, clang warns of each flag that a step such as assembling has no use for,
     * which fails under -Werror. */
    bool has_options = !is_before(version, FIRST_WITH_OPTIONS);
    if (has_options)
        flags_add(line.flags, "--start-no-unused-arguments");
    flags_add(line.flags, "-g");
    flags_add(line.flags, "-fdebug-info-for-profiling");
    if (profile)
        flags_add(line.flags, "-fprofile-sample-use=%s", profile->path);
    if (profile && profile->has_probes)
        flags_add(line.flags, "-fpseudo-probe-for-profiling");
    if (!has_options)
        return;
    if (line.route == TO_ANY_LINKER && has_lld(version))
        flags_add(line.flags, "-fuse-ld=lld");
    add_link_option(line, LTO_MARK_OPTION);
    if (!profile || !profile->allows_merging)
        keep_lines_apart(line);
    if (profile) {
        use_profile_fully(line, profile);
        find_every_function(line, profile);
        record_profile_use(line);
    } else {
        keep_branches(line);
    }
    if (profile && line.route == TO_ANY_LINKER)
        limit_imports(line);
    flags_add(line.flags, "--end-no-unused-arguments");
}

static struct error *add_flags(struct compiler_version version,
                               const struct profile_traits *profile, json_t *flags)
{
    enum linker_route route = is_before(version, FIRST_TO_REPEAT_OPTIONS) ? TO_NO_LINKER : TO_LLD;
    add_all((struct command_line){flags, route}, version, profile);
    return NULL;
}

static struct error *add_lto_flags(struct compiler_version version,
                                   const struct profile_traits *profile, json_t *flags)
{
    flags_add(flags, "-flto=thin");
    add_all((struct command_line){flags, TO_ANY_LINKER}, version, profile);
    return NULL;
}

const struct compiler clang_compiler = {
    .name = "clang",
    .commands = {"clang", "clang++"},
    .version_argument = "--version",
    .format = "text",
    .variables = {"CFLAGS", "CXXFLAGS", "LDFLAGS"},
    .recognize = recognize,
    .add_flags = add_flags,
    .add_lto_flags = add_lto_flags,
};
