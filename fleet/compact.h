/* Folds each build's uploads of a day into a roll-up, with no lock.
 *
 * A roll-up holds all of the generation before it, and is only ever created, never replaced. So of
 * two compactors one wins, and the latest generation holds all that any earlier latest did. Nothing
 * is removed unless a fresh listing shows it to be in the latest. */
#pragma once

#include "fleet/fleet.h"

struct compaction {
    uint64_t shard, shards;
    uint32_t before_day;
    bool alone; /* no other compactor runs, so the store need not refuse to replace an object */
    /* Told of a day that cannot be folded, while the others go on. The error stays the caller's. */
    void (*failed)(const struct error *why);
};

struct compaction_totals {
    uint64_t rollups, removed, failed_days;
};

MUST_CHECK struct error *fleet_compact(struct fleet *fleet, const struct compaction *compaction,
                                       struct compaction_totals *totals);
