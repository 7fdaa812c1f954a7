#include "pipeline/profile_flags.h"

#include <errno.h>

#include "pipeline/format_choice.h"
#include "pipeline/input_kind.h"
#include "pipeline/inputs.h"
#include "profile/marks.h"
#include "profile/summary.h"

/* Reads it all, since a damaged profile would fail the build. */
static struct error *read_traits(const char *path, struct profile_traits *traits)
{
    SCOPED(input_close) struct input input = {0};
    enum input_kind kind = 0;
    TRY(input_open(&input, path));
    TRY(input_kind_of(&input, &kind));
    if (kind < INPUT_TEXT)
        return error_cure(error_new("%s holds addresses, which no compiler reads", path),
                          "Make a profile of it with 'sprofd convert'.");
    SCOPED(inputs_free) struct inputs inputs = inputs_new();
    TRY(inputs_add(&inputs, &input, 1));
    traits->format = format_for_toolchain(inputs.toolchain)->name;
    traits->gcc_major = inputs.toolchain.version.major;
    traits->is_from_timer = !profile_has_calls(&inputs.profile);
    traits->is_flow_sensitive = inputs.profile.is_flow_sensitive;
    traits->has_probes = inputs.profile.has_probes;
    traits->has_stripped_names = profile_has_mark(&inputs.profile, MARK_STRIPPED_NAMES);
    traits->has_coroutines = profile_has_coroutines(&inputs.profile);
    SCOPED(summary_free) struct summary summary = summary_of(&inputs.profile);
    traits->hot_share = summary_hot_share(&summary);
    return NULL;
}

struct error *profile_flags(const struct flag_request *request, json_t *flags)
{
    const char *profile = request->profile;
    if (!profile)
        return toolchain_flags(request->toolchain, NULL, request->lto, flags);
    struct profile_traits traits = {.allows_merging = request->allows_merging};
    TRY(read_traits(profile, &traits));
    /* Builds change folders. A link is kept, so that it can be pointed at newer profiles. */
    auto_free char *folder = *profile == '/' ? NULL : getcwd(NULL, 0);
    if (*profile != '/' && !folder)
        return error_system(errno, "cannot find the current folder");
    auto_free char *path = folder ? string_format("%s/%s", folder, profile) : string_copy(profile);
    traits.path = path;
    return toolchain_flags(request->toolchain, &traits, request->lto, flags);
}
