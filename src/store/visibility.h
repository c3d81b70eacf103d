/* Decides which cells of merged writes a read can see: the rules for deletes, replacement, expiry,
 * version limits and time ranges are all here. It streams, so an entity may span batches. */
#ifndef RM_STORE_VISIBILITY_H
#define RM_STORE_VISIBILITY_H

#include "store/request.h"
#include "store/segment.h"

/* How a row relates to the row before it. */
enum { RM_SAME_KEY, RM_NEW_KEY, RM_NEW_ENTITY };

/* One column of a read: its rules, and how far it has got within the current key. */
typedef struct rm_track {
    uint32_t id;
    rm_type type;
    rm_aspect aspect;
    bool is_map;
    bool requested;          /* as against read only to tell whether the row exists */
    rowmill_bytes qualifier; /* as in a selection */
    uint32_t most_kept, most_shown;
    int64_t oldest_alive;

    uint32_t kept, shown;
    bool has_value;                       /* among those shown */
    int64_t deleted_before;               /* stamps below this are hidden */
    int64_t replaced_at, replaced_before; /* and at that timestamp, those below this */
    rm_buffer family_deletes;             /* time and stamp of each that covers the entity's map */
} rm_track;

/* The tracks of a read, by their place in its batches from RM_MARKER on. */
rowmill_status rm_plan_tracks(const rm_layout *layout, const rm_request *request, rm_arena *arena,
                              rm_track **tracks, uint32_t *width, rowmill_error *err);

/* Makes hidden cells absent. `steps` has RM_SAME_KEY and so on for each row. In a table with map
 * families, `entity_lengths` says how much of each key is the entity's; else it is NULL. */
rowmill_status rm_hide_cells(const rm_request *request, rm_track *tracks, const uint8_t *steps,
                             const uint32_t *entity_lengths, rm_batch *writes, rm_arena *arena,
                             rowmill_error *err);
/* Whether no older version of the current key could add anything to the read. */
bool rm_tracks_satisfied(const rm_request *request, const rm_track *tracks, uint32_t width);

#endif
