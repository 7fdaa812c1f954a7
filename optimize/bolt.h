/* BOLT, with only those of its passes that cannot change what a correct program does. */
#pragma once

#include "optimize/recipe.h"
#include "optimize/runner.h"

#define BOLT_PROFILE "bolt.fdata"
#define BOLT_SKIPS "bolt.skip" /* beside the profile: the functions that BOLT must leave alone */

/* The real path of the newest llvm-bolt on PATH, or NULL. The caller frees it. */
char *find_bolt(void);

/* Turns sprofd's --format bolt into BOLT's own profile, which goes by functions. */
MUST_CHECK struct error *bolt_aggregate(const char *bolt, const char *binary, const char *counts,
                                        const char *profile, struct run_request request);

/* The line of shell that rearranges `binary` into `output`. The caller frees it. */
char *bolt_command(const char *bolt, enum post_link post_link, const char *binary,
                   const char *profile, const char *output);

/* Runs that line, and writes the list of skips for it. BOLT cannot move a function with a computed
 * goto in a position-independent binary, and names one such function each time that it fails. */
MUST_CHECK struct error *bolt_run(const char *line, const char *profile,
                                  struct run_request request);

/* With skips, -hugify can make a binary that crashes. */
bool bolt_has_skips(const char *profile);
