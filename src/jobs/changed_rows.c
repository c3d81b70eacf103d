/* Changed rows come from a scan: of the recent runs alone if what they hold is newest, of the table
 * if many rows have changed, and otherwise of just those rows. What it lacks is looked up. */
#include "jobs/changed_rows.h"

/* Seeking out a row costs about as much as scanning this many rows. */
#define ROWS_PER_LOOK_UP 64
#define MOST_WAITING 4096

typedef struct picker {
    rm_task *task;
    const rm_changes *changes;
    const rm_table_request *request;
    rm_request keyed;
    rm_reader *scan, *look_up;
    bool scans_recent;
    rm_arena arena, waiting_arena;
    rm_vector entities;
    uint32_t next; /* of those */
    rm_batch *waiting;
    size_t waiting_count, waiting_rows;
} picker;

static rowmill_status feed_waiting(picker *self, rowmill_error *err)
{
    rm_batch rows;

    if (self->waiting_count == 0)
        return ROWMILL_OK;
    RM_TRY(rm_batch_concat(self->waiting, self->waiting_count, &self->waiting_arena, &rows, err));
    RM_TRY(rm_table_feed_rows(self->task, &rows, err));
    self->waiting_count = self->waiting_rows = 0;
    rm_arena_reset(&self->waiting_arena);
    return ROWMILL_OK;
}

/* Copies rows of a reader's batch. */
static rowmill_status add(picker *self, const rm_batch *from, const uint32_t *rows, uint32_t count,
                          rowmill_error *err)
{
    rm_batch copy = {.count = count, .width = from->width};

    if (count == 0)
        return ROWMILL_OK;
    RM_NEW_ZERO(copy.columns, &self->waiting_arena, copy.width);
    for (uint32_t c = 0; c < RM_FIRST_CELL + self->request->cells.count;
         c = c ? c + 1 : RM_FIRST_CELL) {
        rm_vector picked;
        RM_TRY(rm_vector_take(&from->columns[c], rows, count, &self->waiting_arena, &picked, err));
        RM_TRY(rm_vector_concat(&picked, 1, &self->waiting_arena, &copy.columns[c], err));
    }
    RM_PUSH(self->waiting, self->waiting_count, &self->waiting_arena, copy);
    self->waiting_rows += count;
    return self->waiting_rows >= MOST_WAITING ? feed_waiting(self, err) : ROWMILL_OK;
}

static rowmill_status look_up_next(picker *self, rowmill_error *err)
{
    const rm_table_request *request = self->request;
    rm_batch row;

    if (!self->look_up)
        RM_TRY(rm_reader_open(request->table, request->snapshot, &self->keyed, NULL, &self->look_up,
                              err));
    RM_TRY(
        rm_reader_seek_entity(self->look_up, rm_vector_text(&self->entities, self->next++), err));
    RM_TRY(rm_reader_next(self->look_up, &row, err));
    return add(self, &row, &(uint32_t){0}, row.count, err);
}

/* The recent runs suffice for a row if they hold each of its input columns, and some value. */
static bool is_complete(const picker *self, const rm_batch *rows, uint32_t row)
{
    bool has_value = false;

    for (uint32_t s = 0; self->scans_recent && s < self->request->cells.count; s++) {
        const rm_state state = rm_vector_state(&rows->columns[RM_FIRST_CELL + s], row);
        if (state == RM_ABSENT && self->keyed.selections[s].aspect == RM_CELL_VALUE)
            return false;
        has_value |= state == RM_PRESENT;
    }
    return has_value || !self->scans_recent;
}

static rowmill_status pick_from(picker *self, const rm_batch *rows, rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(&self->arena);
    uint32_t *picks, count = 0;

    RM_NEW(picks, &self->arena, rows->count);
    for (uint32_t row = 0; row < rows->count && self->next < self->entities.count;) {
        const int order = rm_compare_padded(rm_vector_text(&rows->columns[RM_KEYS], row),
                                            rm_vector_text(&self->entities, self->next));
        if (order < 0) {
            row++;
        } else if (order == 0 && is_complete(self, rows, row)) {
            picks[count++] = row++;
            self->next++;
        } else {
            RM_TRY(add(self, rows, picks, count, err));
            count = 0;
            RM_TRY(look_up_next(self, err));
        }
    }
    RM_TRY(add(self, rows, picks, count, err));
    rm_arena_rewind(&self->arena, mark);
    return ROWMILL_OK;
}

static rowmill_status pick(picker *self, rowmill_bytes start, rowmill_bytes limit,
                           rowmill_error *err)
{
    const rm_snapshot *all = self->request->snapshot;
    uint64_t largest = 0;
    rm_batch rows;

    RM_TRY(rm_changed_entities(self->changes, start, limit, &self->arena, &self->entities, err));
    for (size_t r = 0; r < all->run_count; r++)
        largest = RM_MAX(largest, all->runs[r]->rows);
    const bool are_many = self->entities.count * self->changes->spans * ROWS_PER_LOOK_UP > largest;
    self->scans_recent =
        self->changes->recent_is_newest && (!are_many || self->request->cells.count == 1);
    if (self->entities.count) {
        RM_TRY(rm_reader_open(self->request->table,
                              self->scans_recent ? self->changes->recent : all, &self->keyed, NULL,
                              &self->scan, err));
        RM_TRY(are_many || self->scans_recent
                   ? rm_reader_seek(self->scan, rm_vector_text(&self->entities, 0), limit, err)
                   : rm_reader_seek_entities(self->scan, &self->entities, err));
    }
    while (self->scan && self->next < self->entities.count) {
        RM_TRY(rm_reader_next(self->scan, &rows, err));
        if (rows.count == 0)
            break;
        RM_TRY(pick_from(self, &rows, err));
    }
    while (self->next < self->entities.count)
        RM_TRY(look_up_next(self, err));
    return feed_waiting(self, err);
}

rowmill_status rm_feed_changed_rows(rm_task *task, const rm_changes *changes, rowmill_bytes start,
                                    rowmill_bytes limit, rowmill_error *err)
{
    const rm_table_request *request = changes->output->request;
    picker self = {.task = task, .changes = changes, .request = request, .keyed = request->newest};

    /* Without its earlier output, the runs that hold nothing else are not read. */
    self.keyed.count = request->cells.count;
    self.keyed.with_keys = true;
    const rowmill_status status = pick(&self, start, limit, err);
    rm_reader_close(self.scan);
    rm_reader_close(self.look_up);
    rm_arena_free(&self.arena);
    rm_arena_free(&self.waiting_arena);
    return status;
}
