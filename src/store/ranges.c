/* Cuts a snapshot into key ranges for tasks, at the starts of its blocks. */
#include "store/reader.h"

#include "base/hash.h"
#include "store/run_cursor.h"

#include <inttypes.h>
#include <stdlib.h>

/* Runs below this share of the largest would only cut that one's blocks in two. */
#define LEAST_SHARE 16

typedef struct mark {
    rowmill_bytes key;
    uint64_t rows;
} mark;

typedef struct mark_list {
    mark *marks;
    size_t count;
    uint64_t rows;
} mark_list;

static int compare_marks(const void *a, const void *b)
{
    return rm_compare(((const mark *)a)->key, ((const mark *)b)->key);
}

static rowmill_status mark_blocks(rm_run_cursor *cursor, const rm_layout *layout,
                                  rowmill_bytes start, rowmill_bytes limit, rm_arena *arena,
                                  mark_list *list, rowmill_error *err)
{
    RM_TRY(rm_cursor_find_block(cursor, start, limit, err));
    while (cursor->block) {
        const rowmill_bytes key = cursor->block->first_key;
        const mark block = {rm_bytes(key.data, rm_entity_length(layout, key)), cursor->block->rows};
        RM_PUSH(list->marks, list->count, arena, block);
        list->rows += block.rows;
        RM_TRY(rm_cursor_next_block(cursor, limit, err));
    }
    return ROWMILL_OK;
}

static rowmill_status cut_ranges(const rm_table *table, const rm_snapshot *snapshot,
                                 rowmill_bytes start, rowmill_bytes limit, size_t parts,
                                 rm_arena *arena, rm_ranges *out, rowmill_error *err)
{
    rm_run_cursor cursor = {.file = {.env = table->runtime->env, .folder = table->folder.text}};
    rowmill_status status = ROWMILL_OK;
    mark_list list = {0};
    uint64_t largest = 0, gathered = 0, runs = 0;

    for (size_t i = 0; i < snapshot->run_count; i++)
        largest = RM_MAX(largest, snapshot->runs[i]->rows);
    for (size_t i = 0; status == ROWMILL_OK && i < snapshot->run_count; i++) {
        if (snapshot->runs[i]->rows < largest / LEAST_SHARE)
            continue;
        rm_cursor_reset(&cursor, snapshot->runs[i]);
        status = mark_blocks(&cursor, snapshot->layout, start, limit, arena, &list, err);
        runs++;
    }
    rm_cursor_free(&cursor);
    RM_TRY(status);
    if (runs > 1 && list.count > 1)
        qsort(list.marks, list.count, sizeof *list.marks, compare_marks);

    /* Each task reads into a block of every run, so with more runs tasks have to be longer. */
    const uint64_t share =
        list.count ? RM_MAX(list.rows / parts, list.rows / list.count * runs / 2) : 0;
    *out = (rm_ranges){0};
    RM_NEW(out->bounds, arena, list.count + 2);
    out->bounds[0] = start;
    for (size_t i = 0; i < list.count; i++) {
        if (gathered >= RM_MAX(share, 1) &&
            rm_compare(list.marks[i].key, out->bounds[out->count]) > 0) {
            out->bounds[++out->count] = list.marks[i].key;
            gathered = 0;
        }
        gathered += list.marks[i].rows;
    }
    out->bounds[++out->count] = limit;
    return ROWMILL_OK;
}

static rowmill_status wire_ranges(rm_wire *wire, rm_ranges *ranges, rm_arena *arena,
                                  rowmill_error *err)
{
    size_t bounds = wire->receives ? 0 : ranges->count + 1;

    RM_WIRE_LIST(wire, ranges->bounds, bounds, arena);
    ranges->count = bounds - 1;
    for (size_t b = 0; b < bounds; b++) {
        const rowmill_bytes bound = rm_wire_bytes(wire, ranges->bounds[b]);
        if (wire->receives)
            RM_NEED((ranges->bounds[b] = rm_bytes(rm_arena_copy(arena, bound), bound.size)).data);
    }
    return ROWMILL_OK;
}

/* Executors would come to the same, but only by reading the footers of all segments. */
rowmill_status rm_plan_ranges(const rm_table *table, const rm_snapshot *snapshot,
                              rowmill_bytes start, rowmill_bytes limit, size_t parts,
                              rm_arena *arena, rm_ranges *out, rowmill_error *err)
{
    uint64_t hash = rm_mix(rm_checksum(start) + parts, rm_checksum(limit));

    if (!table->runtime->cluster)
        return cut_ranges(table, snapshot, start, limit, parts, arena, out, err);
    for (size_t r = 0; r < snapshot->run_count; r++)
        hash = rm_mix(hash, snapshot->runs[r]->id);
    rm_agreement ranges = rm_agree_once(table->runtime, "key ranges %" PRIx64, hash);
    if (!ranges.wire.receives)
        RM_TRY(cut_ranges(table, snapshot, start, limit, parts, arena, out, err));
    return rm_agreed(&ranges, wire_ranges(&ranges.wire, out, arena, err), err);
}
