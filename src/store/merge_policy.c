#include "store/merge_policy.h"

#include "store/run_writer.h"

/* The newest runs are merged once this many are of one size, or the table has too many in all. */
#define FAN_IN 6
#define MOST_RUNS 24
/* Runs smaller than this count as this large. */
#define LEAST_ROWS 32

/* Such a run lies beside the one that its producer read, and is read faster there than merged. */
static bool is_side_run(const rm_run *run)
{
    return run->derived && run->rows > RM_BLOCK_ROWS;
}

/* A run joins those after it unless it is larger than several of them. Each write is then rewritten
 * a logarithmic number of times. Runs before `floor` stay. */
static size_t first_of_tier(const rm_snapshot *snapshot, size_t floor)
{
    size_t first = snapshot->run_count, due = first;
    uint64_t rows = 0, largest = LEAST_ROWS;

    while (first > floor &&
           (first == snapshot->run_count || snapshot->runs[first - 1]->rows <= 2 * largest ||
            (due < snapshot->run_count && snapshot->runs[first - 1]->rows <= rows))) {
        rows += snapshot->runs[--first]->rows;
        largest = RM_MAX(largest, snapshot->runs[first]->rows);
        if (snapshot->run_count - first >= FAN_IN)
            due = first;
    }
    return due;
}

size_t rm_first_due(const rm_snapshot *snapshot)
{
    const size_t count = snapshot->run_count;
    size_t floor = count;

    while (floor > 0 && !is_side_run(snapshot->runs[floor - 1]))
        floor--;
    size_t due = first_of_tier(snapshot, floor);
    if (due == count && count > MOST_RUNS)
        due = first_of_tier(snapshot, MOST_RUNS / 2);
    return due == count && count > MOST_RUNS ? MOST_RUNS / 2 : due;
}

/* Deletes, or a column that was dropped. */
static bool has_litter(const void *layout, const rm_block *block)
{
    for (uint32_t c = 0; c < block->chunk_count; c++)
        if (block->chunks[c].id >= RM_FIRST_COLUMN_ID &&
            !rm_layout_column(layout, block->chunks[c].id))
            return true;
    return block->has_deletes;
}

rowmill_status rm_first_worth_merging(const rm_table *table, const rm_snapshot *snapshot,
                                      size_t *first, rowmill_error *err)
{

    size_t sides_end = 1;
    uint64_t later_rows = 0;
    bool litter = false;

    *first = 0;
    while (sides_end < snapshot->run_count && is_side_run(snapshot->runs[sides_end]))
        sides_end++;
    for (size_t r = sides_end; r < snapshot->run_count; r++)
        later_rows += snapshot->runs[r]->rows;
    /* Only a base with its side runs, under a few other writes, is better off as it is. */
    if (sides_end == 1 || later_rows > snapshot->runs[0]->rows / RM_OVERLAY_SHARE ||
        !rm_layout_keeps_everything(snapshot->layout))
        return ROWMILL_OK;
    RM_TRY(rm_find_block(table, snapshot->runs, snapshot->run_count, has_litter, snapshot->layout,
                         &litter, err));
    *first = litter ? 0 : sides_end;
    return ROWMILL_OK;
}
