/* The functions that parts call. Each hands on to the task's feed or sink, and fails the task if
 * that does. */
#include "base/utf8.h"

#include "cluster/cargo.h"
#include "host/import_feed.h"
#include "host/lookup.h"
#include "host/parsers.h"
#include "host/resources.h"
#include "host/schema_calls.h"
#include "host/triples.h"

#include <stdarg.h>
#include <stdio.h>

static rowmill_status fail(rowmill_task *shared, const char *format, ...) RM_PRINTF(2);

static rowmill_status fail(rowmill_task *shared, const char *format, ...)
{
    rowmill_error err;
    va_list args;

    va_start(args, format);
    vsnprintf(err.message, sizeof err.message, format, args);
    va_end(args);
    return rm_task_check(rm_task_of(shared), ROWMILL_BAD_DATA, &err);
}

/* Whether a call may go ahead. `what` completes "it cannot ...". */
static bool allows(rm_task *task, bool possible, bool needs_place, const char *what)
{
    if (task->failure.status != ROWMILL_OK)
        return false;
    rm_arena_reset(&task->scratch);
    if (possible && (task->has_place || !needs_place))
        return true;
    fail(&task->shared, "it cannot %s%s", what, possible ? " outside of `run`" : "");
    return false;
}

static void *alloc(rowmill_task *shared, size_t size)
{
    rm_task *task = rm_task_of(shared);
    void *memory = size < SIZE_MAX / 2 ? rm_arena_zero(rm_task_arena(task), size) : NULL;
    rowmill_error err;

    if (!memory)
        rm_task_check(task, rm_no_memory(&err), &err);
    return memory;
}

static rowmill_status add_counter(rm_task *task, const char *name, rowmill_error *err)
{
    const rowmill_bytes text = rm_text(name);

    if (text.size == 0 || text.size > RM_FIGURE_NAME_LIMIT || !rm_utf8_valid(text))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "a counter's name is text of 1 to %d bytes, which \"%s\" is not",
                       RM_FIGURE_NAME_LIMIT, rm_excerpt_of(text).text);
    if (!rm_reserve_counter(task->hosting->runtime, name))
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "a job can have %d counters, and \"%s\" is one more", RM_COUNTERS_LIMIT,
                       rm_excerpt_of(text).text);
    const rm_task_counter counter = {rm_arena_copy(&task->lasting, text), 0};
    RM_NEED(counter.name);
    RM_PUSH(task->counters, task->counter_count, &task->lasting, counter);
    return ROWMILL_OK;
}

static rowmill_status count(rowmill_task *shared, const char *name, int64_t amount)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;
    size_t at = 0;

    while (at < task->counter_count && strcmp(task->counters[at].name, name) != 0)
        at++;
    if (at == task->counter_count)
        RM_TRY(rm_task_check(task, add_counter(task, name, &err), &err));
    if (__builtin_add_overflow(task->counters[at].amount, amount, &task->counters[at].amount))
        return fail(shared, "the counter %s does not fit into 64 bits", name);
    return ROWMILL_OK;
}

static const char *setting(rowmill_task *shared, const char *key)
{
    return rm_setting_value(&rm_task_of(shared)->hosting->options->settings, key);
}

static const char *file(rowmill_task *shared, const char *path)
{
    const rm_runtime *runtime = rm_task_of(shared)->hosting->runtime;
    rm_file_info info;

    if (rm_fs_stat(rm_local_env(), path, &info, &(rowmill_error){0}) == ROWMILL_OK)
        rm_ship(runtime, path, false);
    const rm_path found = rm_shipped_path(runtime, path);
    char *copy = alloc(shared, strlen(found.text) + 1);
    return copy ? memcpy(copy, found.text, strlen(found.text) + 1) : NULL;
}

static bool convert(rowmill_task *shared, const char *name, rowmill_value *value, rowmill_type type)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;

    if (value->type == ROWMILL_NULL)
        return false;
    const rowmill_status status = rm_convert_public(value, type, rm_task_arena(task), &err);
    if (status != ROWMILL_OK && name)
        rm_error_prefix(&err, "%s: ", rm_excerpt_of(rm_text(name)).text);
    const bool rejects = status == ROWMILL_BAD_DATA && task->importer && task->has_place;
    rm_task_check(task, rejects ? rm_import_reject(task, &err) : status, &err);
    return status == ROWMILL_OK && value->type != ROWMILL_NULL;
}

static const char *input_name(rowmill_task *shared, uint32_t input)
{
    const rm_feed *feed = rm_task_of(shared)->feed;

    return input < feed->name_count ? feed->names[input] : NULL;
}

static rowmill_key row_key(rowmill_task *shared)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;
    rowmill_key key;

    return task->feed->row_key && allows(task, true, true, "read a row's key") &&
                   rm_task_check(task, task->feed->row_key(task, &key, &err), &err) == ROWMILL_OK
               ? key
               : (rowmill_key){0};
}

static rowmill_value whole_row(rowmill_task *shared)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;
    rowmill_value row;

    return allows(task, task->feed->whole_row, true, "read a row") &&
                   rm_task_check(task, task->feed->whole_row(task, &row, &err), &err) == ROWMILL_OK
               ? row
               : rowmill_null();
}

static rowmill_status select_cells(rowmill_task *shared, uint32_t input)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;

    if (!allows(task, task->feed->select, true, "read a table's cells"))
        return task->failure.status;
    if (input >= shared->width)
        return fail(shared, "there is no input %u to select", input);
    return rm_task_check(task, task->feed->select(task, input, &err), &err);
}

static bool next_cell(rowmill_task *shared, rowmill_cell *cell)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;
    bool found = false;

    return allows(task, task->feed->next_cell, true, "read a table's cells") &&
           rm_task_check(task, task->feed->next_cell(task, cell, &found, &err), &err) ==
               ROWMILL_OK &&
           found;
}

static const char *cell_as_written(rowmill_task *shared, rowmill_value *value)
{
    rm_task *task = rm_task_of(shared);
    const char *schema = NULL;
    rowmill_error err;

    if (allows(task, task->feed->cell_as_written, true, "read a table's cells"))
        rm_task_check(task, task->feed->cell_as_written(task, &schema, value, &err), &err);
    return schema;
}

static bool next_value(rowmill_task *shared, rowmill_value *value)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;
    bool found = false;

    *value = rowmill_null();
    return allows(task, task->feed->next_value, true, "read a key's values") &&
           rm_task_check(task, task->feed->next_value(task, value, &found, &err), &err) ==
               ROWMILL_OK &&
           found;
}

static rowmill_status emit(rowmill_task *shared, const rowmill_value *key,
                           const rowmill_value *value)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;

    return allows(task, task->sink->emit, false, "emit pairs")
               ? rm_task_check(task, task->sink->emit(task, key, value, &err), &err)
               : task->failure.status;
}

static rowmill_status put(rowmill_task *shared, const rowmill_bytes *qualifier,
                          const int64_t *timestamp, const rowmill_value *value)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;

    return allows(task, task->sink->put && !task->previews, true, "put into an output column")
               ? rm_task_check(task, task->sink->put(task, qualifier, timestamp, value, &err), &err)
               : task->failure.status;
}

static rowmill_status put_column(rowmill_task *shared, const rowmill_vector *values)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;

    return allows(task, task->sink->put_column && !task->previews, true,
                  "put into an output column")
               ? rm_task_check(task, task->sink->put_column(task, values, &err), &err)
               : task->failure.status;
}

static rowmill_status write_cell(rowmill_task *shared, const rowmill_write *write)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;

    return allows(task, task->sink->write, false, "write to other rows or columns")
               ? rm_task_check(task,
                               task->importer ? rm_import_write(task, write, false, &err)
                                              : task->sink->write(task, write, &err),
                               &err)
               : task->failure.status;
}

static rowmill_status reject(rowmill_task *shared, const char *format, ...) RM_PRINTF(2);

static rowmill_status reject(rowmill_task *shared, const char *format, ...)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;
    va_list args;

    va_start(args, format);
    vsnprintf(err.message, sizeof err.message, format, args);
    va_end(args);
    return allows(task, task->importer, true, "reject a record")
               ? rm_task_check(task, rm_import_reject(task, &err), &err)
               : task->failure.status;
}

static rowmill_place record_place(rowmill_task *shared)
{
    rm_task *task = rm_task_of(shared);

    return allows(task, task->importer, true, "ask where a record lies") ? rm_import_place(task)
                                                                         : (rowmill_place){"", -1};
}

static const rowmill_mapping *mapping(rowmill_task *shared)
{
    return rm_task_of(shared)->hosting->mapping;
}

static rowmill_status map_fields(rowmill_task *shared, const rowmill_value *fields)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;

    return allows(task, task->importer, true, "map a record's fields")
               ? rm_task_check(task, rm_import_map_fields(task, *fields, &err), &err)
               : task->failure.status;
}

const rowmill_host rm_host = {
    .size = sizeof(rowmill_host),
    .fail = fail,
    .alloc = alloc,
    .count = count,
    .setting = setting,
    .convert = convert,
    .input_name = input_name,
    .row_key = row_key,
    .whole_row = whole_row,
    .select = select_cells,
    .next_cell = next_cell,
    .next_value = next_value,
    .emit = emit,
    .put = put,
    .put_column = put_column,
    .write = write_cell,
    .open_store = rm_open_store,
    .lookup = rm_lookup_key,
    .lookup_input = rm_lookup_input,
    .lookup_many = rm_lookup_many,
    .parse_csv = rm_host_parse_csv,
    .parse_log = rm_host_parse_log,
    .normal_schema = rm_host_normal_schema,
    .cell_as_written = cell_as_written,
    .resolve = rm_host_resolve,
    .reject = reject,
    .record_place = record_place,
    .mapping = mapping,
    .map_fields = map_fields,
    .resource = rm_host_resource,
    .literal_of = rm_host_literal_of,
    .write_triple = rm_host_write_triple,
    .write_rdf = rm_host_write_rdf,
    .settle_triples = rm_host_settle_triples,
    .sparql = rm_host_sparql,
    .sparql_term = rm_host_sparql_term,
    .file = file,
};
