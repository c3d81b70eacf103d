#include "host/stream_parts.h"

#include "formats/text_scan.h"
#include "fs/file.h"
#include "host/producer_sink.h"
#include "host/stream_files.h"
#include "host/stream_pipe.h"
#include "host/stream_protocol.h"

#include <inttypes.h>

#define KEY_FIELDS "stream.num.map.output.key.fields"
#define SENT_AT_ONCE (128 * RM_KIB)

typedef struct streaming {
    const char *command;
    rm_path folder; /* in which it runs; empty for the current one */
    rm_protocol protocol;
    rowmill_type types[2]; /* that the texts of the tab protocol become */
    /* The first task to fail tells the others, whose commands may have far to go. */
    atomic_flag has_failed;
    rowmill_error failure;
    _Atomic(const rowmill_error *) lost;
} streaming;

typedef struct stream {
    rm_pipe pipe;
    streaming *how;
    rm_arena arena;
    uint64_t rows, lines; /* sent, and received */

    /* A producer's lines wait in a file until their rows come round again. */
    rm_file answers;
    uint64_t answers_read;
    rm_buffer window;
    rowmill_bytes unread; /* the whole lines that are left in the window */
    rm_type column_type;
    bool has_tried_guess;
} stream;

/* Such as stream.map.command. */
static const char *step_setting(rowmill_task *task, const char *step, const char *end)
{
    return rowmill_setting(task, rm_path_of("stream.%s.%s", step, end).text, NULL);
}

static rowmill_status read_types(rowmill_task *task, const rowmill_part *part, streaming *how)
{
    const char *const schemas[] = {part->key_schema, part->value_schema};
    rm_task *host = rm_task_of(task);
    rowmill_error err;
    rm_pair_type type;

    for (size_t h = 0; h < 2; h++) {
        RM_TRY(rm_task_check(
            host,
            rm_pair_type_parse(schemas[h] ? schemas[h] : "string", &host->lasting, &type, &err),
            &err));
        how->types[h] = type.is_encoded ? ROWMILL_JSON : (rowmill_type)type.type;
    }
    return ROWMILL_OK;
}

static rowmill_status configure(rowmill_task *task, rowmill_part *part)
{
    const char *step = part->context, *protocol = rowmill_setting(task, "stream.protocol", "jsonl");
    const char *fields = rowmill_setting(task, KEY_FIELDS, "1");
    streaming *how = rowmill_alloc(task, sizeof *how);
    rowmill_value key_fields = rowmill_string(fields);

    if (!how || !rowmill_convert(task, KEY_FIELDS, &key_fields, ROWMILL_INT))
        return ROWMILL_BAD_DATA;
    if (!(how->command = step_setting(task, step, "command")))
        return rowmill_fail(task, "it needs the setting -Dstream.%s.command=COMMAND", step);
    if (strcmp(protocol, "jsonl") != 0 && strcmp(protocol, "tab") != 0)
        return rowmill_fail(task, "the protocol is jsonl or tab, not \"%s\"",
                            rm_excerpt_of(rm_text(protocol)).text);
    if (key_fields.integer < 1)
        return rowmill_fail(task, "a key has at least one field");
    if (part->kind < ROWMILL_COMBINER)
        RM_TRY(
            rowmill_request_inputs(task, part, rowmill_setting(task, "stream.input.columns", "")));
    how->protocol = (rm_protocol){.uses_tabs = strcmp(protocol, "tab") == 0,
                                  .sends_key = rowmill_input_count(part) == 0,
                                  .key_fields = (uint32_t)key_fields.integer};
    part->inputs = how->protocol.sends_key ? NULL : part->inputs;
    part->context = how;

    /* A combiner gives back what the mapper gave. */
    const char *natural = how->protocol.uses_tabs ? "string" : "json";
    const char *source = part->kind == ROWMILL_COMBINER ? "map" : step;
    const char *key = step_setting(task, source, "key.schema"),
               *value = step_setting(task, source, "value.schema");
    part->key_schema = key ? key : natural;
    part->value_schema = value ? value : natural;
    RM_TRY(read_types(task, part, how));
    if (part->kind == ROWMILL_COMBINER)
        part->key_schema = part->value_schema = NULL;
    if (part->kind == ROWMILL_PRODUCER) {
        rm_part *loaded = (rm_part *)rm_task_of(task)->part;
        part->value_schema = value;
        part->output = rowmill_required_setting(task, "stream.output.column");
        loaded->code_hash = rm_hash_named_files(loaded->code_hash, how->command);
    }
    rowmill_error err;
    return rm_task_check(
        rm_task_of(task),
        rm_share_named_files(rm_task_of(task)->hosting->runtime, how->command, &how->folder, &err),
        &err);
}

static rowmill_status bad_line(rowmill_bytes line, rowmill_status status, rowmill_error *err)
{
    rm_error_prefix(err, "printed \"%s\": ", rm_excerpt_of(line).text);
    return status;
}

static rowmill_status blame_command(stream *self, rowmill_status status, rowmill_error *err)
{
    if (status != ROWMILL_OK && status != ROWMILL_CANCELLED)
        rm_error_prefix(err, "the command `%s` ", rm_excerpt_of(rm_text(self->how->command)).text);
    return rm_task_check(self->pipe.task, status, err);
}

static rowmill_status give_type(stream *self, rowmill_type type, rowmill_value *value,
                                rowmill_error *err)
{
    if (!self->how->protocol.uses_tabs || value->type == ROWMILL_NULL)
        return ROWMILL_OK;
    if (type == ROWMILL_JSON)
        value->type = type;
    return rm_convert_public(value, type, &self->arena, err);
}

static rowmill_status emit_line(stream *self, rowmill_bytes line, rowmill_error *err)
{
    rm_task *task = self->pipe.task;
    rowmill_value pair[2];

    rm_arena_reset(&self->arena);
    rm_arena_reset(&task->scratch);
    RM_TRY(rm_stream_read_pair(&self->how->protocol, line, &self->arena, pair, err));
    for (int half = 0; half < 2; half++)
        if (self->how->types[half] != pair[half].type)
            RM_TRY(give_type(self, self->how->types[half], &pair[half], err));
    /* Asking the sink itself leaves the message for a value of the wrong type to us. */
    return rowmill_outlet_takes(&task->shared.keys, pair[0]) &&
                   rowmill_outlet_takes(&task->shared.values, pair[1])
               ? rowmill_emit(&task->shared, pair[0], pair[1])
               : task->sink->emit(task, &pair[0], &pair[1], err);
}

static rowmill_status emit_lines(void *context, rowmill_bytes lines, rowmill_error *err)
{
    stream *self = context;
    const rowmill_error *failure = &self->pipe.task->failure;

    while (lines.size) {
        const rowmill_bytes line = rm_take_line(&lines);
        const rowmill_status status =
            line.size || self->how->protocol.uses_tabs ? emit_line(self, line, err) : ROWMILL_OK;
        if (failure->status != ROWMILL_OK)
            return (*err = *failure).status;
        if (status != ROWMILL_OK)
            return bad_line(line, status, err);
    }
    return ROWMILL_OK;
}

static const rm_producer_output *output_of(const stream *self)
{
    return ((const rm_producer_sink *)self->pipe.task->sink)->output;
}

/* A column that has yet to be made takes the type of its values, so numbers must not stay JSON. */
static rowmill_status read_answer(stream *self, rowmill_bytes line, rowmill_value *value,
                                  rowmill_error *err)
{
    rm_arena_reset(&self->arena);
    RM_TRY(rm_stream_read_value(&self->how->protocol, line, &self->arena, value, err));
    if (!output_of(self)->guess || value->type != ROWMILL_JSON)
        return ROWMILL_OK;
    rowmill_value number;
    RM_TRY(rm_public_from_json(value->text, &self->arena, &number, err));
    if (number.type == ROWMILL_LONG ||
        (number.type == ROWMILL_DOUBLE && strpbrk(value->text.data, ".eE")))
        *value = number;
    return ROWMILL_OK;
}

/* If that type was guessed wrongly the job starts again, so it should find out early. */
static rowmill_status try_first_value(stream *self, rowmill_bytes lines, rowmill_error *err)
{
    rowmill_value value;

    while (lines.size && !self->has_tried_guess) {
        self->has_tried_guess = true;
        /* A bad line is reported later, with its row. */
        if (read_answer(self, rm_take_line(&lines), &value, err) != ROWMILL_OK)
            break;
        RM_TRY(rm_producer_guess(self->pipe.task, &value, err));
        self->has_tried_guess = value.type != ROWMILL_NULL;
    }
    return ROWMILL_OK;
}

static rowmill_status keep_answers(void *context, rowmill_bytes lines, rowmill_error *err)
{
    stream *self = context;
    const rm_runtime *runtime = self->pipe.task->hosting->runtime;

    if ((self->lines += rm_count_newlines(lines)) > self->rows)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "printed more lines than it was sent rows; a producer prints one for each");
    if (output_of(self)->guess)
        RM_TRY(try_first_value(self, lines, err));
    if (!self->answers.path)
        RM_TRY(
            rm_file_open(runtime->env, runtime->temp_folder, RM_OPEN_SCRATCH, &self->answers, err));
    return rm_file_append(&self->answers, lines, err);
}

static rowmill_status setup(rowmill_task *task)
{
    stream *self = task->state;
    rm_task *host = rm_task_of(task);

    self->how = (streaming *)task->context;
    self->pipe =
        (rm_pipe){.task = host,
                  .command = self->how->command,
                  .folder = *self->how->folder.text ? self->how->folder.text : NULL,
                  .lost = &self->how->lost,
                  .take = host->part->declared.kind == ROWMILL_PRODUCER ? keep_answers : emit_lines,
                  .context = self};
    return ROWMILL_OK;
}

/* What comes back has nothing to do with the row or key in hand, so messages name none. */
static rowmill_status talk(stream *self, bool is_last)
{
    rm_task *task = self->pipe.task;
    const bool had_place = task->has_place;
    rowmill_error err;

    task->has_place = false;
    rowmill_status status =
        is_last ? rm_pipe_finish(&self->pipe, &err) : rm_pipe_send(&self->pipe, &err);
    if (status == ROWMILL_OK && is_last && self->pipe.take == keep_answers &&
        self->lines < self->rows)
        status = rm_fail(&err, ROWMILL_BAD_DATA,
                         "printed %" PRIu64 " line%s for %" PRIu64
                         " row%s; a producer prints one for each, %s for no value",
                         self->lines, self->lines == 1 ? "" : "s", self->rows,
                         self->rows == 1 ? "" : "s",
                         self->how->protocol.uses_tabs ? "an empty one" : "null");
    status = blame_command(self, status, &err);
    task->has_place = had_place;
    return status;
}

static rowmill_status send_if_full(stream *self, rowmill_status status, const rowmill_error *err)
{
    RM_TRY(rm_task_check(self->pipe.task, status, err));
    return self->pipe.input.size < SENT_AT_ONCE ? ROWMILL_OK : talk(self, false);
}

static rowmill_status send_row(rowmill_task *task)
{
    stream *self = task->state;
    rowmill_error err;

    self->rows++;
    return send_if_full(
        self, rm_stream_put_row(&self->how->protocol, self->pipe.task, &self->pipe.input, &err),
        &err);
}

static rowmill_status send_values(rowmill_task *task)
{
    stream *self = task->state;
    const rm_protocol *protocol = &self->how->protocol;
    rowmill_error err;
    rowmill_value value;

    for (bool is_first = true; rowmill_next_value(task, &value); is_first = false)
        RM_TRY(send_if_full(self,
                            rm_stream_put_value(protocol, self->pipe.task, &value, is_first,
                                                &self->pipe.input, &err),
                            &err));
    rm_stream_end_key(protocol, &self->pipe.input);
    return ROWMILL_OK;
}

static rowmill_status read_answers(stream *self, rowmill_error *err)
{
    const uint64_t left = self->answers.written - self->answers_read;

    for (size_t size = SENT_AT_ONCE; self->unread.size == 0; size *= 2) {
        const size_t taken = RM_MIN(size, left);
        char *room = rm_buffer_room(&self->window, taken);

        RM_NEED(room);
        if (left == 0)
            return rm_fail(err, ROWMILL_BAD_DATA, "was never sent this row");
        RM_TRY(rm_file_read(&self->answers, self->answers_read, room, taken, err));
        const char *last = memrchr(room, '\n', taken);
        self->unread = rm_bytes(room, last ? (size_t)(last + 1 - room) : 0);
        self->answers_read += self->unread.size;
    }
    return ROWMILL_OK;
}

/* For a map family, a line is an object of qualifiers and values. */
static rowmill_status put_members(stream *self, rowmill_value object, rowmill_error *err)
{
    rowmill_task *task = &self->pipe.task->shared;

    RM_TRY(rm_convert_public(&object, ROWMILL_OBJECT, &self->arena, err));
    if (object.type != ROWMILL_OBJECT)
        return rm_fail(err, ROWMILL_BAD_DATA, "a family takes an object of qualifiers and values");
    for (const rowmill_value *at = object.list.items; at < object.list.items + object.list.count;
         at += 2)
        if (at[1].type != ROWMILL_NULL)
            rowmill_put_qualified(task, at[0].text, at[1]);
    return ROWMILL_OK;
}

static rowmill_status put_line(stream *self, rowmill_bytes line, rowmill_error *err)
{
    rm_task *task = self->pipe.task;
    const rm_producer_output *output = output_of(self);
    rowmill_value value;

    RM_TRY(read_answer(self, line, &value, err));
    if (value.type == ROWMILL_NULL)
        return ROWMILL_OK;
    if (rm_selects_family(&output->selection))
        return put_members(self, value, err);
    if (self->column_type == RM_TYPE_NULL)
        RM_TRY(rm_decoded_type(output->request->snapshot->layout, output->selection.column,
                               &self->column_type, err));
    RM_TRY(give_type(self, (rowmill_type)self->column_type, &value, err));
    rowmill_put(&task->shared, value);
    return ROWMILL_OK;
}

static rowmill_status put_next_answer(stream *self, rowmill_error *err)
{
    RM_TRY(read_answers(self, err));
    const rowmill_bytes line = rm_take_line(&self->unread);
    const rowmill_status status = put_line(self, line, err);
    return status == ROWMILL_OK ? status : bad_line(line, status, err);
}

/* The command has been sent every row of the task by now. */
static rowmill_status put_answer(rowmill_task *task)
{
    stream *self = task->state;
    rowmill_error err;

    if (self->answers_read == 0)
        RM_TRY(talk(self, true));
    return blame_command(self, put_next_answer(self, &err), &err);
}

static rowmill_status cleanup(rowmill_task *task)
{
    stream *self = task->state;
    const rowmill_error *failure = &rm_task_of(task)->failure;
    const rowmill_status status =
        failure->status == ROWMILL_OK && self->answers_read == 0 ? talk(self, true) : ROWMILL_OK;

    /* After a conflict, the job starts again. */
    if (failure->status != ROWMILL_OK && failure->status != ROWMILL_CONFLICT &&
        !atomic_flag_test_and_set(&self->how->has_failed)) {
        self->how->failure = *failure;
        self->how->lost = &self->how->failure;
    }
    rm_pipe_close(&self->pipe);
    rm_file_close(&self->answers);
    rm_buffer_free(&self->window);
    rm_arena_free(&self->arena);
    return status;
}

#define STREAMS(step)                                                                            \
    .slow_setup = true, .state_size = sizeof(stream), .context = (step), .configure = configure, \
    .setup = setup, .cleanup = cleanup

const rowmill_part rm_stream_mapper = {.kind = ROWMILL_MAPPER, STREAMS("map"), .run = send_row};
const rowmill_part rm_stream_combiner = {
    .kind = ROWMILL_COMBINER, STREAMS("combine"), .run = send_values};
const rowmill_part rm_stream_reducer = {
    .kind = ROWMILL_REDUCER, STREAMS("reduce"), .run = send_values};
const rowmill_part rm_stream_producer = {
    .kind = ROWMILL_PRODUCER, STREAMS("produce"), .preview = send_row, .run = put_answer};
