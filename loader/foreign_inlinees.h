/* Inlinees that link-time optimization took from another unit. The next build first compiles each
 * unit alone. It then sees neither the counts that a function has within another unit's caller, nor
 * that such a call ran at all, and what it concludes stays. So these inlinees become calls again,
 * and their counts go to the function itself. One stays nested as well if its indirect calls go
 * elsewhere than the same calls do for other callers, since targets are read again at the link. */
#pragma once

#include "profile/profile.h"
#include "symbolmap/layout.h"
#include "symbolmap/symbol_map.h"

/* Which functions were found inlined in which, across units. */
struct foreign_inlinees {
    struct profile *profile;
    struct table pairs;
};

struct foreign_inlinees foreign_inlinees_new(struct profile *profile);

/* Takes the target for foreign, if it is nested at that line. */
void foreign_inlinees_note(struct foreign_inlinees *foreign, struct target_key call);

/* Notes those of one function, whose profile has that name. */
void foreign_inlinees_find(struct foreign_inlinees *foreign, const struct layout *layout,
                           const char *name);

/* Changes the finished profile, and frees the pairs. */
void foreign_inlinees_outline(struct foreign_inlinees *foreign, struct symbol_map *map);
