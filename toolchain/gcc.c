/* gcc and g++. */
#include "profile/format/gcc.h"
#include "base/prefix.h"
#include "toolchain/toolchain.h"

/* "GNU C17 12.2.0 -O2" in DWARF, "GCC: (Debian 12.2.0-14) 12.2.0" in .comment, and the same with
 * the command's own name from --version. */
static bool recognize(const char *text, struct compiler_version *version)
{
    if (starts_with(text, "GNU "))
        return compiler_version_after(text + strlen("GNU "), " ", version);
    return (starts_with(text, "GCC: ") ||
            strstr(text,
                   "Free Software Foundation, Inc.\nThis is free software; see the source")) &&
           compiler_version_after(text, ") ", version);
}

/* Another generation refuses the file, or finds few of its counts. */
static struct error *check_generation(struct compiler_version version,
                                      const struct profile_traits *profile)
{
    if (!version.major || gcc_generation_of(version.major) == gcc_generation_of(profile->gcc_major))
        return NULL;
    return error_cure(error_new("%s is for gcc %u, and the compiler is gcc %u", profile->path,
                                profile->gcc_major, version.major),
                      "Profile a build by this compiler. Until then, 'sprofd convert --format "
                      "gcc-%u' keeps what counts it can.",
                      gcc_generation_of(version.major));
}

static struct error *add_flags(struct compiler_version version,
                               const struct profile_traits *profile, json_t *flags)
{
    flags_add(flags, "-g");
    if (!profile)
        return NULL;
    TRY(check_generation(version, profile));
    flags_add(flags, "-fauto-profile=%s", profile->path);
    if (gcc_generation_of(profile->gcc_major) < GCC_16) {
        /* Otherwise gcc takes any inlinee on the line of an indirect call for its target, and
         * inlines that unchecked. It still promotes calls, in a later pass. */
        flags_add(flags, "-fno-vpt");
        return NULL;
    }
    /* A function without samples keeps gcc's estimates, and is not taken for cold. */
    flags_add(flags, "-fprofile-partial-training");
    return NULL;
}

const struct compiler gcc_compiler = {
    .name = "gcc",
    .commands = {"gcc", "g++"},
    .version_argument = "--version",
    .format = "gcc",
    .variables = {"CFLAGS", "CXXFLAGS", "LDFLAGS"},
    .recognize = recognize,
    .add_flags = add_flags,
};
