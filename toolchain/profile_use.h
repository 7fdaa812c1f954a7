/* Whether a binary was built with a profile. Only what its compiler recorded of its flags tells. */
#pragma once

#include "symbolmap/symbolizer.h"

/* What `sprofd flags` has clang record in place of its command line. */
#define PROFILE_USE_NOTE "sprofd-profile-use"

bool shows_profile_use(struct symbolizer *symbolizer);
