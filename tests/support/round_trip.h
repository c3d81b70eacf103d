/* Checks that a table's layout comes back from its dumps. Unit tests and fuzz targets share it. */
#ifndef RM_TESTS_ROUND_TRIP_H
#define RM_TESTS_ROUND_TRIP_H

#include "base/hash.h"
#include "shell/shell.h"
#include "store/admin.h"
#include "store/layout_json.h"
#include "store/schemas.h"

static inline int skip_sync(rm_env *env, rm_handle file, bool wait)
{
    (void)env, (void)file, (void)wait;
    return 0;
}

static inline int skip_folder_sync(rm_env *env, const char *path)
{
    (void)env, (void)path;
    return 0;
}

/* A runtime that does not wait for the disk. */
static inline rowmill_status start_scratch_runtime(rm_runtime *runtime, const char *home,
                                                   rowmill_error *err)
{
    static rm_env env;

    env = *rm_local_env();
    env.sync = skip_sync;
    env.sync_folder = skip_folder_sync;
    *runtime = (rm_runtime){.env = &env, .home = home, .threads = 1};
    return rm_runtime_start(runtime, err);
}

static inline void hash_schemas(const rm_layout *layout, uint32_t *numbers, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (numbers[i] != RM_NO_SCHEMA)
            numbers[i] = (uint32_t)rm_checksum(rm_text(rm_layout_schema_text(layout, numbers[i])));
}

/* Takes out what only tells of a layout's past: its numbering, and how wide its columns have
 * been. */
static inline void forget_past(rm_layout *layout)
{
    for (uint32_t c = 0; c < layout->column_count; c++) {
        rm_column *column = &layout->columns[c];
        column->family = (uint32_t)(rm_layout_family(layout, column->family) - layout->families);
        column->label.id = column->type = 0;
        hash_schemas(layout, &column->default_reader, 1);
        hash_schemas(layout, column->readers.numbers, column->readers.count);
        hash_schemas(layout, column->writers.numbers, column->writers.count);
        hash_schemas(layout, column->recorded.numbers, column->recorded.count);
    }
    for (uint32_t f = 0; f < layout->family_count; f++) {
        rm_family *family = &layout->families[f];
        family->group = (uint32_t)(rm_layout_group(layout, family->group) - layout->groups);
        family->label.id = 0;
    }
    for (uint32_t g = 0; g < layout->group_count; g++)
        layout->groups[g].label.id = 0;
    layout->version = layout->next_id = layout->schema_count = 0;
}

static inline rowmill_status check_alike(const rm_layout *a, const rm_layout *b, const char *what,
                                         rowmill_error *err)
{
    rm_layout *x = NULL, *y = NULL;
    bool alike =
        rm_layout_copy(a, &x, err) == ROWMILL_OK && rm_layout_copy(b, &y, err) == ROWMILL_OK;

    if (alike) {
        forget_past(x);
        forget_past(y);
        alike = rm_layout_equal(x, y);
    }
    rm_layout_release(x);
    rm_layout_release(y);
    return alike ? ROWMILL_OK : rm_fail(err, ROWMILL_CORRUPT, "%s gave another layout", what);
}

static inline rowmill_status check_json_dump(const rm_table *table, const rm_layout *layout,
                                             rowmill_error *err)
{
    rm_layout *made = NULL, *updated = NULL;
    rm_buffer json = {0};
    const bool failed =
        rm_put_layout_json(&json, layout, table->id.table, 1, err) || rm_layout_new(&made, err) ||
        rm_layout_from_json(table, rm_buffer_bytes(&json), NULL, NULL, made, err) ||
        check_alike(layout, made, "the JSON dump", err) || rm_layout_copy(layout, &updated, err) ||
        rm_layout_from_json(table, rm_buffer_bytes(&json), NULL, layout, updated, err) ||
        (!rm_layout_equal(layout, updated) &&
         rm_fail(err, ROWMILL_CORRUPT, "the JSON dump is an update that changes something"));

    rm_layout_release(made);
    rm_layout_release(updated);
    rm_buffer_free(&json);
    return failed ? ROWMILL_CORRUPT : ROWMILL_OK;
}

static inline rowmill_status check_ddl_dump(rm_runtime *runtime, const rm_layout *layout,
                                            rowmill_error *err)
{
    rm_buffer ddl = {0}, printed = {0};
    rm_snapshot *made = NULL;
    rm_table copy;

    rm_put_text(&ddl, "DROP TABLE IF EXISTS made_from_dump;\n");
    rm_put_layout_ddl(&ddl, layout, "made_from_dump");
    const bool failed = rm_table_open(runtime, "made_from_dump", &copy, err) ||
                        rm_run_ddl(runtime, NULL, rm_buffer_bytes(&ddl), &printed, err) ||
                        rm_table_snapshot(&copy, &made, err) ||
                        check_alike(layout, made->layout, "the DDL dump", err);
    if (failed)
        rm_error_append(err, "\n%.*s", (int)ddl.size, ddl.data);
    rm_snapshot_release(made);
    rm_table_close(&copy);
    rm_buffer_free(&ddl);
    rm_buffer_free(&printed);
    return failed ? ROWMILL_CORRUPT : ROWMILL_OK;
}

/* ROWMILL_NOT_FOUND if there is no such table. */
static inline rowmill_status check_round_trips(rm_runtime *runtime, const char *name,
                                               rowmill_error *err)
{
    rm_snapshot *snapshot = NULL;
    rm_table table;
    rowmill_status status = rm_table_open(runtime, name, &table, err);

    if (status == ROWMILL_OK)
        status = rm_table_snapshot(&table, &snapshot, err);
    if (status == ROWMILL_OK)
        status = check_json_dump(&table, snapshot->layout, err);
    if (status == ROWMILL_OK)
        status = check_ddl_dump(runtime, snapshot->layout, err);
    rm_snapshot_release(snapshot);
    rm_table_close(&table);
    return status;
}

#endif
