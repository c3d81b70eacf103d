/* Looking for a new commit costs more than a lookup, so a reader trusts what it saw for a moment.
 * In turn a change is not acknowledged until that moment has passed since it became visible: a
 * read that starts after the acknowledgement looks again. Syncing a disk takes longer anyway. */
#ifndef RM_STORE_FRESHNESS_H
#define RM_STORE_FRESHNESS_H

#include "base/machine.h"

#define RM_TRUSTED_SECONDS 40e-6

/* `since` is from rm_monotonic_seconds: before a reader looked, or after a change became
 * visible. */
static inline bool rm_is_trusted(double since)
{
    return rm_monotonic_seconds() - since < RM_TRUSTED_SECONDS;
}

static inline void rm_outlast_trust(double since)
{
    while (rm_is_trusted(since))
        continue;
}

#endif
