/* rustc, which hands a sample profile to its LLVM. */
#include "toolchain/toolchain.h"

/* Minor versions. Each renamed a flag, and refuses its old name. */
enum { FIRST_WITH_DEBUGINFO = 98, FIRST_WITH_STABLE_USE = 100 };

/* "clang LLVM (rustc version 1.95.0 (...))" in DWARF, and "rustc 1.95.0 (...)" from --version. */
static bool recognize(const char *text, struct compiler_version *version)
{
    return compiler_version_after(text, "rustc version ", version) ||
           compiler_version_after(text, "rustc ", version);
}

static struct error *add_flags(struct compiler_version version,
                               const struct profile_traits *profile, json_t *flags)
{
    flags_add(flags, "-Cdebuginfo=1");
    flags_add(flags, "-Z%s-for-profiling",
              version.minor >= FIRST_WITH_DEBUGINFO ? "debuginfo" : "debug-info");
    flags_add(flags, "-Csymbol-mangling-version=v0");
    if (!profile)
        return NULL;
    flags_add(flags, "-%cprofile-sample-use=%s", version.minor >= FIRST_WITH_STABLE_USE ? 'C' : 'Z',
              profile->path);
    flags_add(flags, "-Cllvm-args=-profile-summary-cutoff-hot=%u", profile->hot_share);
    if (profile->is_from_timer)
        flags_add(flags, "-Cllvm-args=-sample-profile-use-profi");
    if (profile->is_flow_sensitive)
        flags_add(flags, "-Cllvm-args=-enable-fs-discriminator");
    return NULL;
}

const struct compiler rustc_compiler = {
    .name = "rustc",
    .commands = {"rustc"},
    .version_argument = "--version",
    .format = "text",
    .variables = {"RUSTFLAGS"},
    .recognize = recognize,
    .add_flags = add_flags,
};
