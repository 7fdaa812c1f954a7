/* Making one roll-up of all that a shelf of one day holds. */
#pragma once

#include "fleet/shelf.h"

/* Appends the object to `bytes`, which stay empty if the shelf has no upload that can be read.
 * Objects that are skipped are not named as its inputs. The code is ESTALE as for shelf_read. */
MUST_CHECK struct error *rollup_make(struct fleet *fleet, struct shelf *shelf, const char *key,
                                     struct buffer *bytes);
