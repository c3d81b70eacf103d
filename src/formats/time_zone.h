/* Time zones by name. */
#ifndef RM_FORMATS_TIME_ZONE_H
#define RM_FORMATS_TIME_ZONE_H

#include "base/datetime.h"
#include "fs/file.h"

/* `name` is an offset such as +01:00, UTC, or a name in the tz database such as Europe/Rome, which
 * is looked for under $TZDIR or /usr/share/zoneinfo. ROWMILL_INVALID if it is none of these.
 *
 * A time that a clock change repeats or skips is read with the offset from before the change. */
rowmill_status rm_time_zone_load(rm_env *env, const char *name, rm_arena *arena,
                                 const rm_time_zone **out, rowmill_error *err);

#endif
