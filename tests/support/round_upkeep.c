/* The steps of a round that change the layout, the history or the files. */
#include "support/rounds.h"

#include "store/commit.h"
#include "store/reader.h"

#include <inttypes.h>

static void alter(test_round *self, const char *change)
{
    rm_put_format(&self->diary, "%s; ", change);
    assert_ok(rowmill_store_execute(
        self->store, NULL, rm_arena_printf(&self->scratch, "ALTER TABLE t %s", change), NULL, ERR));
}

static void set_limit(test_round *self, const char *name, uint32_t *limits, uint32_t value)
{
    const unsigned group = round_pick(self, MODEL_GROUPS);

    limits[group] = round_pick(self, 3) ? value : RM_UNLIMITED;
    alter(self, rm_arena_printf(&self->scratch, "SET %s = %u FOR LOCALITY GROUP g%u", name,
                                limits[group], group));
}

/* From int to long, which share their storage, and on to double, which does not. */
static void widen(test_round *self, unsigned from)
{
    static const char *const types[] = {"int", "long", "double"};
    static const char *const changes[] = {"ADD DEFAULT READER", "DROP READER", "ADD WRITER"};

    for (size_t c = 0; c < RM_COUNT(changes); c++)
        alter(self, rm_arena_printf(&self->scratch, "%s SCHEMA \"%s\" FOR COLUMN info:number",
                                    changes[c], types[from + (c != 1)]));
}

void round_alter(test_round *self)
{
    model_state *next = &self->model.next;
    const uint64_t choice = round_pick(self, 10);

    model_begin(&self->model, &self->model.present, self->fs->now);
    model_enforce_limits(&self->model);
    if (choice < 4) {
        set_limit(self, "MAXVERSIONS", next->max_versions, 1 + round_pick(self, 4));
    } else if (choice < 6) {
        set_limit(self, "TTL", next->ttl_seconds, 2 + round_pick(self, 12));
    } else if (choice == 6) {
        alter(self, (next->exists[COLUMN_SPARE] ^= 1) ? "ADD COLUMN info:spare \"long\""
                                                      : "DROP COLUMN info:spare");
    } else if (choice == 7) {
        alter(self, (next->exists[COLUMN_TAGS] ^= 1)
                        ? "ADD MAP TYPE FAMILY tags \"string\" TO LOCALITY GROUP g1"
                        : "DROP FAMILY tags");
    } else if (choice == 8 && next->widenings < 2) {
        widen(self, next->widenings++);
    } else {
        next->renames++;
        alter(self, rm_arena_printf(&self->scratch, "RENAME COLUMN info:text%u AS info:text%u",
                                    next->renames - 1, next->renames));
    }
    model_enforce_limits(&self->model);
    round_commit(self);
}

void round_rollback(test_round *self)
{
    const model_state target = self->model.past[round_pick(self, self->model.past_count)];

    rm_put_format(&self->diary, "rollback to %" PRIu64, target.commit);
    assert_ok(rowmill_table_rollback(self->table, target.commit, ERR));
    model_begin(&self->model, &target, self->fs->now);
    round_commit(self);
}

static void copy_in_pieces(test_round *self, rm_reader *reader, rm_run_writer *writer)
{
    const uint32_t longest = 1 + round_pick(self, round_pick(self, 2) ? 4 : 40);
    rm_batch writes, piece;

    assert_ok(rm_reader_seek(reader, rm_text(""), rm_text(""), ERR));
    do {
        assert_ok(rm_reader_next(reader, &writes, ERR));
        for (uint32_t first = 0, count; first < writes.count; first += count) {
            count = 1 + round_pick(self, RM_MIN(longest, writes.count - first));
            assert_ok(rm_batch_slice(&writes, first, count, &self->scratch, &piece, ERR));
            assert_ok(rm_run_writer_add(writer, 0, &piece, NULL, ERR));
        }
    } while (writes.count);
    assert_ok(rm_run_writer_end_part(writer, 0, 0, ERR));
}

/* Rewrites the newest run with blocks of a few writes, so that entities and keys span them as they
 * do the blocks of a large table. */
void round_cut_blocks(test_round *self)
{
    rm_table *table = &self->table->table;
    rm_selection selections[MODEL_COLUMNS];
    uint32_t ids[MODEL_COLUMNS];
    rm_snapshot *head, *newest, *all;
    rm_outcome outcome;
    rm_run_writer *writer;
    rm_reader *reader;
    rm_run *run;

    assert_ok(rm_table_snapshot(table, &head, ERR));
    rm_layout *layout = head->layout;
    const size_t last = head->run_count - 1;
    if (head->run_count == 0) {
        rm_snapshot_release(head);
        return;
    }
    for (uint32_t c = 0; c < layout->column_count; c++) {
        selections[c] = (rm_selection){.column = &layout->columns[c], .max_versions = RM_UNLIMITED};
        ids[c] = layout->columns[c].label.id;
    }
    const rm_request request = {.shape = RM_WRITES,
                                .rows = RM_ROWS_THAT_EXIST,
                                .selections = selections,
                                .count = layout->column_count,
                                .with_keys = true,
                                .with_times = true,
                                .with_stamps = true,
                                .keep_deletes = true,
                                .keep_displaced = true};
    assert_ok(rm_snapshot_excerpt(head, layout, last, &self->scratch, &newest, ERR));
    assert_ok(rm_snapshot_excerpt(head, layout, 0, &self->scratch, &all, ERR));
    assert_ok(rm_reader_open(table, newest, &request, NULL, &reader, ERR));
    assert_ok(rm_run_writer_open(&self->fs->env, table->folder.text, layout, ids,
                                 layout->column_count, 1, 1, &writer, ERR));
    copy_in_pieces(self, reader, writer);
    assert_ok(rm_run_writer_finish(writer, &run, ERR));
    if (run)
        run->backdated = head->runs[last]->backdated;
    all->runs[last] = run;
    rm_record record = {.position = head->position,
                        .operation = "compact",
                        .runs = all->runs,
                        .run_count = last + (run != NULL)};
    record.position.sequence++;
    assert_ok(rm_publish(table, head, &record, true, &outcome, ERR));
    rm_put_text(&self->diary, "cut blocks\n");
    rm_run_release(run);
    rm_run_writer_close(writer, outcome);
    rm_reader_close(reader);
    rm_snapshot_release(head);
}
