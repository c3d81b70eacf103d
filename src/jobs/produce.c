/* The regex producer: derives one column from another, row by row, in one commit. */
#include "base/names.h"
#include "base/utf8.h"
#include "jobs/jobs.h"
#include "jobs/regex.h"
#include "store/change.h"
#include "store/entity.h"
#include "store/reader.h"
#include "store/schemas.h"

#include <stdio.h>

#define REGEX_SOURCE (RM_PRODUCER_SOURCE + 1)

enum { EARLIER_OUTPUT, INPUT };

typedef struct worker_state {
    rm_reader *reader;
    rm_cell_decoder *decoder;
    rm_arena arena;
    int64_t visited, written, cleared;
} worker_state;

typedef struct production {
    rm_table *table;
    const rm_regex_job *job;
    rm_regex *regex;
    uint64_t commit;

    rm_arena arena;
    rm_snapshot *base, *view;
    rm_layout *layout;
    rm_selection selections[2];
    ptrdiff_t key_part; /* that is the input, or -1 */
    rm_request request;
    rm_ranges ranges;
    worker_state *workers;
    rm_run_writer *writer;
} production;

static rowmill_status add_output_column(production *self, rowmill_error *err)
{
    const char *name = self->job->to, *colon = strchr(name, ':');
    const rowmill_bytes family_name =
        colon ? rm_bytes(name, (size_t)(colon - name)) : rm_text("derived");
    const char *qualifier = colon ? colon + 1 : name, *copy;
    rm_column *column;

    if (!rm_is_identifier(family_name) || !*qualifier || !rm_utf8_valid(rm_text(qualifier)))
        return rm_fail(err, ROWMILL_INVALID,
                       "\"%s\" cannot be the name of a column: write FAMILY:QUALIFIER, with "
                       "letters, digits and underscores for the family",
                       rm_excerpt_of(rm_text(name)).text);
    rm_family *family = rm_find_family(self->layout, family_name);
    RM_NEED(copy = rm_arena_copy(&self->arena, family_name));
    if (!family)
        RM_TRY(rm_layout_add_family(self->layout, self->layout->groups[0].label.id, copy, &family,
                                    err));
    RM_TRY(rm_layout_add_column(self->layout, family->label.id, qualifier, RM_TYPE_STRING, &column,
                                err));
    column->inferred = true;
    self->selections[EARLIER_OUTPUT] = (rm_selection){.column = column};
    return ROWMILL_OK;
}

static rowmill_status find_output(production *self, rowmill_error *err)
{
    const rm_layout *stored = self->base->layout;
    rm_selection *output = &self->selections[EARLIER_OUTPUT];
    const rowmill_status found = rm_find_column(stored, self->job->to, output, err);
    const bool may_add =
        stored->inferred && stored->group_count && rm_find_key_part(stored, self->job->to) < 0;

    if (found != ROWMILL_OK && !(found == ROWMILL_NOT_FOUND && may_add))
        return found;
    if (found == ROWMILL_OK && output->column->type == RM_TYPE_STRING) {
        self->layout = rm_layout_hold(self->base->layout);
        return ROWMILL_OK;
    }
    if (found == ROWMILL_OK && !(output->column->inferred && output->column->type == RM_TYPE_NULL))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "the regex producer writes strings, but column \"%s\" is of type %s",
                       self->job->to, rm_type_name(output->column->type));
    RM_TRY(rm_layout_copy(stored, &self->layout, err));
    if (found != ROWMILL_OK)
        return add_output_column(self, err);
    rm_column *column = rm_layout_column(self->layout, output->column->label.id);
    output->column = column;
    return rm_column_set_type(self->layout, column, RM_TYPE_STRING, err);
}

static rowmill_status plan(production *self, rowmill_error *err)
{
    rm_runtime *runtime = self->table->runtime;
    rm_selection *input = &self->selections[INPUT], *output = &self->selections[EARLIER_OUTPUT];

    RM_TRY(rm_table_snapshot(self->table, &self->base, err));
    const rowmill_status found = rm_find_column(self->base->layout, self->job->from, input, err);
    self->key_part =
        found == ROWMILL_NOT_FOUND ? rm_find_key_part(self->base->layout, self->job->from) : -1;
    if (self->key_part < 0)
        RM_TRY(found);
    rm_type type =
        self->key_part < 0 ? RM_TYPE_NULL : self->base->layout->key.parts[self->key_part].type;
    if (self->key_part < 0)
        RM_TRY(rm_decoded_type(self->base->layout, input->column, &type, err));
    if (type == RM_TYPE_BYTES)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "the regex producer reads text and numbers, but \"%s\" is of type %s",
                       self->job->from, rm_type_name(type));
    RM_TRY(find_output(self, err));

    /* The reader works under the new layout, in which the output column exists. */
    RM_TRY(rm_snapshot_excerpt(self->base, self->layout, 0, &self->arena, &self->view, err));
    output->aspect = RM_CELL_STAMP;
    if (self->key_part < 0)
        input->column = rm_layout_column(self->layout, input->column->label.id);
    /* Every entity has a key, whether or not it still exists. */
    self->request = (rm_request){.shape = RM_NEWEST_VALUES,
                                 .rows = self->key_part < 0 ? RM_ROWS_ANYHOW : RM_ROWS_THAT_EXIST,
                                 .selections = self->selections,
                                 .count = self->key_part < 0 ? 2 : 1,
                                 .now = rm_snapshot_now(self->table, self->base),
                                 .with_keys = self->key_part >= 0 || output->qualifier.data};
    RM_TRY(rm_plan_ranges(self->table, self->base, rm_text(""), rm_text(""),
                          rm_run_parts(runtime, rm_snapshot_writes(self->base)), &self->arena,
                          &self->ranges, err));
    RM_NEW_ZERO(self->workers, &self->arena, runtime->threads);
    return rm_run_writer_open(runtime->env, self->table->folder.text, self->layout,
                              &output->column->label.id, 1, self->ranges.count, runtime->threads,
                              &self->writer, err);
}

static uint32_t count_state(const rm_vector *vector, rm_state state)
{
    uint32_t count = 0;

    for (size_t row = 0, rows = vector->states ? vector->count : 0; row < rows; row++)
        count += vector->states[row] == state;
    return vector->states || state != RM_PRESENT ? count : vector->count;
}

/* A row that gets no output loses the value that this producer gave it earlier. */
static rowmill_status clear_stale(const rm_vector *earlier, rm_vector *output, rm_arena *arena,
                                  rowmill_error *err)
{
    if (!output->states || count_state(earlier, RM_PRESENT) == 0)
        return ROWMILL_OK;
    RM_TRY(rm_vector_own_states(output, arena, err));
    for (uint32_t row = 0; row < output->count; row++)
        if (output->states[row] == RM_ABSENT && rm_vector_state(earlier, row) == RM_PRESENT &&
            rm_stamp_source(earlier->integers[row]) == REGEX_SOURCE)
            output->states[row] = RM_NULL;
    return ROWMILL_OK;
}

static rowmill_status write_keyed(production *self, unsigned number, const rm_vector *keys,
                                  rm_batch *writes, rowmill_error *err)
{
    const rowmill_bytes qualifier = self->selections[EARLIER_OUTPUT].qualifier;
    rm_arena *arena = &self->workers[number].arena;
    rm_vector *columns = writes->columns;
    uint32_t *rows, count = 0;

    RM_NEW(rows, arena, writes->count);
    for (uint32_t row = 0; row < writes->count; row++) {
        rows[count] = row;
        count += rm_vector_state(&columns[RM_FIRST_CELL], row) != RM_ABSENT;
    }
    writes->count = columns[RM_STAMPS].count = count;
    RM_TRY(rm_vector_take(keys, rows, count, arena, &columns[RM_KEYS], err));
    RM_TRY(
        rm_vector_take(&columns[RM_FIRST_CELL], rows, count, arena, &columns[RM_FIRST_CELL], err));
    if (qualifier.data)
        RM_TRY(rm_qualify_keys(&columns[RM_KEYS], qualifier, arena, err));
    return rm_run_writer_gather(self->writer, number, writes, err);
}

static rowmill_status produce_batch(production *self, unsigned number, const rm_batch *rows,
                                    rowmill_error *err)
{
    worker_state *worker = &self->workers[number];
    rm_arena *arena = &worker->arena;
    rm_vector columns[RM_FIRST_CELL + 1] = {0}, *output = &columns[RM_FIRST_CELL], input,
                                      *parts = NULL;
    rm_batch writes = {rows->count, RM_COUNT(columns), columns};
    rm_block_keys aligned;

    rm_arena_reset(arena);
    if (self->key_part >= 0) {
        RM_NEW(parts, arena, self->layout->key.count);
        RM_TRY(rm_entities_decode(self->layout, &rows->columns[RM_KEYS], arena, parts, err));
    }
    input = parts ? parts[self->key_part] : rows->columns[RM_FIRST_CELL + INPUT];
    RM_TRY(rm_decode_cells(worker->decoder, &input, arena, err));
    /* A structure is matched as its JSON text. */
    if (input.type != RM_TYPE_AVRO)
        RM_TRY(rm_vector_cast(&input, RM_TYPE_STRING, arena, &input, err));
    RM_TRY(rm_regex_extract(self->regex, number, &input, arena, output, err));
    RM_TRY(clear_stale(&rows->columns[RM_FIRST_CELL + EARLIER_OUTPUT], output, arena, err));
    const uint32_t written = count_state(output, RM_PRESENT),
                   cleared = count_state(output, RM_NULL);
    worker->visited += count_state(&input, RM_PRESENT);
    worker->written += written;
    worker->cleared += cleared;
    if (written + cleared == 0)
        return ROWMILL_OK;
    RM_TRY(rm_vector_repeat(
        &(rm_value){.type = RM_TYPE_LONG, .integer = rm_stamp(0, REGEX_SOURCE, RM_ADD)},
        rows->count, arena, &columns[RM_STAMPS], err));
    RM_TRY(rm_reader_block_keys(worker->reader, &aligned, err));
    if (aligned.block && !self->selections[EARLIER_OUTPUT].qualifier.data)
        return rm_run_writer_add_aligned(self->writer, number, &aligned, &writes, err);
    return write_keyed(self, number, &rows->columns[RM_KEYS], &writes, err);
}

static rowmill_status produce_range(void *context, size_t part, unsigned number, rowmill_error *err)
{
    production *self = context;
    rm_reader **reader = &self->workers[number].reader;
    rm_batch rows;

    if (!*reader && self->key_part < 0)
        RM_TRY(rm_cell_decoder_open(self->layout, self->selections[INPUT].column, NULL, RM_AS_JSON,
                                    &self->workers[number].decoder, err));
    if (!*reader)
        RM_TRY(rm_reader_open(self->table, self->view, &self->request, NULL, reader, err));
    RM_TRY(rm_reader_seek(*reader, self->ranges.bounds[part], self->ranges.bounds[part + 1], err));
    for (;;) {
        RM_TRY(rm_reader_next(*reader, &rows, err));
        if (rows.count == 0)
            return rm_run_writer_end_part(self->writer, number, part, err);
        RM_TRY(produce_batch(self, number, &rows, err));
    }
}

static rowmill_status attempt(void *context, rowmill_error *err)
{
    production *shared = context;
    production self = *shared;
    rm_runtime *runtime = self.table->runtime;
    char operation[256];

    rowmill_status status = plan(&self, err);
    if (status == ROWMILL_OK)
        status = rm_run_stage(runtime, "producing", self.ranges.count, produce_range, &self, err);
    for (unsigned w = 0; self.workers && w < runtime->threads; w++) {
        worker_state *worker = &self.workers[w];
        rm_count(runtime, "PRODUCER_ROWS_PROCESSED", worker->visited);
        rm_count(runtime, "REGEX_NO_MATCH", worker->visited - worker->written);
        rm_count(runtime, "CELLS_WRITTEN", worker->written);
        rm_count(runtime, "CELLS_CLEARED", worker->cleared);
        rm_reader_close(worker->reader);
        rm_cell_decoder_close(worker->decoder);
        rm_arena_free(&worker->arena);
    }
    snprintf(operation, sizeof operation, "produce %s from %s", self.job->to, self.job->from);
    rm_change change = {.base = self.base,
                        .layout = self.layout,
                        .writer = self.writer,
                        .operation = operation,
                        .writes = (uint64_t)(rm_counter(runtime, "CELLS_WRITTEN") +
                                             rm_counter(runtime, "CELLS_CLEARED")),
                        .derived = true};
    if (status == ROWMILL_OK)
        status = rm_commit(self.table, &change, err);
    rm_run_writer_close(change.writer, RM_NOT_COMMITTED);
    shared->commit = change.commit;
    rm_layout_release(self.layout);
    rm_snapshot_release(self.base);
    rm_arena_free(&self.arena);
    return status;
}

rowmill_status rm_produce_regex(rm_table *table, const rm_regex_job *job, uint64_t *commit,
                                rowmill_error *err)
{
    production self = {.table = table, .job = job};
    rowmill_status status = rm_regex_compile(job->regex, table->runtime->threads, &self.regex, err);

    if (status == ROWMILL_OK)
        status = rm_retry_conflicts(table, attempt, &self, err);
    rm_regex_free(self.regex);
    *commit = self.commit;
    if (status == ROWMILL_OK)
        rm_upkeep(table, true);
    return status;
}
