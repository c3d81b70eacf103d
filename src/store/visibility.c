#include "store/visibility.h"

typedef struct family_delete {
    int64_t time, stamp;
} family_delete;

static int64_t oldest_alive(const rm_group *group, int64_t now)
{
    return group->ttl_seconds == RM_UNLIMITED ? 0
                                              : RM_MAX(now - (int64_t)group->ttl_seconds * 1000, 0);
}

static rm_track track_of(const rm_layout *layout, const rm_request *request,
                         const rm_selection *selection)
{
    const rm_column *column = selection->column;
    const rm_group *group = rm_column_group(layout, column);
    const uint32_t most_kept = column->counter ? 1 : group->max_versions;

    return (rm_track){
        .id = column->label.id,
        .type = rm_selection_type(selection),
        .aspect = selection->aspect,
        .is_map = rm_column_is_map(column),
        .qualifier = selection->qualifier,
        .most_kept = request->keep_displaced ? RM_UNLIMITED : most_kept,
        .most_shown =
            request->shape == RM_WRITES && selection->max_versions ? selection->max_versions : 1,
        .oldest_alive = oldest_alive(group, request->now),
    };
}

rowmill_status rm_plan_tracks(const rm_layout *layout, const rm_request *request, rm_arena *arena,
                              rm_track **tracks, uint32_t *width, rowmill_error *err)
{
    const bool existence = request->rows == RM_ROWS_THAT_EXIST;
    rm_track marker = {.id = RM_MARKER,
                       .type = RM_TYPE_NULL,
                       .aspect = RM_CELL_STATE,
                       .most_kept = 1,
                       .most_shown = 1,
                       .oldest_alive = layout->group_count ? INT64_MAX : 0};
    bool *selected;

    RM_NEW_ZERO(*tracks, arena,
                RM_FIRST_CELL + request->count + (existence ? layout->column_count : 0));
    RM_NEW_ZERO(selected, arena, layout->column_count);
    *width = RM_FIRST_CELL;
    for (uint32_t s = 0; s < request->count; s++) {
        const rm_selection *selection = &request->selections[s];
        (*tracks)[*width] = track_of(layout, request, selection);
        (*tracks)[*width].requested = true;
        marker.most_shown = RM_MAX(marker.most_shown, (*tracks)[*width].most_shown);
        ++*width;
        selected[selection->column - layout->columns] |=
            !selection->qualifier.data &&
            !(request->shape == RM_NEWEST_VALUES && rm_column_is_map(selection->column));
    }
    if (request->count == 0 && request->shape == RM_WRITES)
        marker.most_shown = RM_UNLIMITED;
    for (uint32_t c = 0; existence && c < layout->column_count; c++)
        if (!selected[c])
            (*tracks)[(*width)++] = track_of(layout, request,
                                             &(rm_selection){.column = &layout->columns[c],
                                                             .max_versions = marker.most_shown,
                                                             .aspect = RM_CELL_STATE});
    /* A write that held no value lasts as long as any value could. */
    for (uint32_t g = 0; g < layout->group_count; g++) {
        marker.most_kept = RM_MAX(marker.most_kept, layout->groups[g].max_versions);
        marker.oldest_alive =
            RM_MIN(marker.oldest_alive, oldest_alive(&layout->groups[g], request->now));
    }
    if (request->keep_displaced)
        marker.most_kept = RM_UNLIMITED;
    (*tracks)[RM_MARKER] = marker;
    return ROWMILL_OK;
}

static bool family_was_deleted(const rm_track *track, int64_t time, int64_t stamp)
{
    const family_delete *deletes = (const family_delete *)track->family_deletes.data;

    for (size_t i = 0; i < track->family_deletes.size / sizeof *deletes; i++)
        if (time <= deletes[i].time && stamp < deletes[i].stamp)
            return true;
    return false;
}

static void hide_at(rm_track *track, int64_t time, int64_t before)
{
    track->replaced_before =
        track->replaced_at == time ? RM_MAX(track->replaced_before, before) : before;
    track->replaced_at = time;
}

static void note_delete(rm_track *track, int64_t time, int64_t stamp, bool qualified)
{
    if (rm_stamp_kind(stamp) == RM_DELETE_AT) {
        hide_at(track, time, stamp);
    } else if (stamp > track->deleted_before) {
        track->deleted_before = stamp;
        if (track->is_map && !qualified)
            rm_put(&track->family_deletes, &(family_delete){time, stamp}, sizeof(family_delete));
    }
}

/* Rows come newest first, so whatever could hide this cell has been seen. */
RM_INLINE bool admit(rm_track *track, const rm_request *request, int64_t time, int64_t stamp)
{
    const bool hidden = stamp < track->deleted_before ||
                        (time == track->replaced_at && stamp < track->replaced_before) ||
                        (track->is_map && family_was_deleted(track, time, stamp));

    if (rm_stamp_kind(stamp) == RM_REPLACE)
        hide_at(track, time, stamp & ~(int64_t)rm_low_bits(RM_COMMIT_SHIFT));
    if (hidden || time < track->oldest_alive || track->kept == track->most_kept)
        return false;
    track->kept += track->most_kept != RM_UNLIMITED;
    if (time < request->min_time || (request->end_time && time >= request->end_time) ||
        track->shown == track->most_shown)
        return false;
    track->shown += track->most_shown != RM_UNLIMITED;
    return true;
}

static void hide_in_column(const rm_request *request, rm_track *track, const uint8_t *steps,
                           const uint32_t *entity_lengths, const rm_batch *writes,
                           const uint8_t *markers, uint8_t *states)
{
    const int64_t *times = writes->columns[RM_TIMES].integers,
                  *stamps = writes->columns[RM_STAMPS].integers;
    /* Only whether a map has a value matters to the row's existence, not its nulls. */
    const bool values_only =
        request->shape == RM_NEWEST_VALUES && track->is_map && !track->qualifier.data;
    rm_track local = *track;

    for (uint32_t row = 0; row < writes->count; row++) {
        if (steps[row] != RM_SAME_KEY) {
            local.kept = local.shown = 0;
            local.has_value = false;
            local.deleted_before = local.replaced_before = 0;
            if (steps[row] == RM_NEW_ENTITY)
                local.family_deletes.size = 0;
        }
        const rowmill_bytes key =
            local.is_map ? rm_vector_text(&writes->columns[RM_KEYS], row) : rm_bytes(NULL, 0);
        const bool qualified = local.is_map && key.size > entity_lengths[row];

        if (RM_UNLIKELY(rm_stamp_kind(stamps[row]) >= RM_DELETE_AT)) {
            if (states[row] != RM_ABSENT || markers[row] != RM_ABSENT)
                note_delete(&local, times[row], stamps[row], qualified);
            if (!request->keep_deletes)
                states[row] = RM_ABSENT;
        } else if (states[row] != RM_ABSENT) {
            const bool wanted = !local.qualifier.data ||
                                (qualified && rm_equal(rm_bytes_from(key, entity_lengths[row] + 1),
                                                       local.qualifier));
            if (!wanted || !admit(&local, request, times[row], stamps[row]) ||
                (values_only && states[row] == RM_NULL))
                states[row] = RM_ABSENT;
            local.has_value |= states[row] == RM_PRESENT;
        }
    }
    *track = local;
}

rowmill_status rm_hide_cells(const rm_request *request, rm_track *tracks, const uint8_t *steps,
                             const uint32_t *entity_lengths, rm_batch *writes, rm_arena *arena,
                             rowmill_error *err)
{
    const uint8_t *markers = writes->columns[RM_MARKER].states;

    for (uint32_t c = RM_MARKER; c < writes->width; c++) {
        RM_TRY(rm_vector_own_states(&writes->columns[c], arena, err));
        hide_in_column(request, &tracks[c], steps, entity_lengths, writes, markers,
                       writes->columns[c].states);
        RM_TRY(rm_buffer_check(&tracks[c].family_deletes, err));
    }
    return ROWMILL_OK;
}

static bool is_full(const rm_track *track)
{
    return track->shown == track->most_shown || track->kept == track->most_kept;
}

bool rm_tracks_satisfied(const rm_request *request, const rm_track *tracks, uint32_t width)
{
    bool has_value = false;

    for (uint32_t c = RM_FIRST_CELL; c < width; c++) {
        if (tracks[c].is_map || !is_full(&tracks[c]))
            return false;
        has_value |= tracks[c].has_value;
    }
    /* An older marker matters to a read of all writes, or if nothing else makes the row exist. */
    return request->rows != RM_ROWS_THAT_EXIST || is_full(&tracks[RM_MARKER]) ||
           (has_value && tracks[RM_MARKER].most_shown != RM_UNLIMITED);
}
