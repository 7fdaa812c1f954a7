/* The user who ran sudo. `record` needs root only to sample: the command runs, and files are read
 * and written, as that user. Without sudo these do nothing. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Takes on the user's ids and groups: for good, with their HOME, name and PWD in the environment,
 * or until invoker_return_to_root. */
MUST_CHECK struct error *invoker_become(bool for_good);
MUST_CHECK struct error *invoker_return_to_root(void);
