/* Writes: at once, or through a buffer. */
#include "api/api.h"

#include "store/mutation.h"

#include <stdlib.h>

#define DEFAULT_BUFFER (8 * RM_MIB)

/* Writes in the library's form. */
typedef struct pending {
    rm_arena arena;
    rm_mutation *items;
    size_t count;
} pending;

struct rowmill_writer {
    rowmill_table *table;
    rm_snapshot *snapshot; /* that the writes are checked against */
    size_t capacity, size;
    pending writes;
    rm_arena scratch;
};

static rowmill_status own_text(const char **text, const char *earlier, rm_arena *arena,
                               rowmill_error *err)
{
    if (*text)
        RM_NEED(*text = earlier && strcmp(earlier, *text) == 0
                            ? earlier
                            : rm_arena_copy(arena, rm_text(*text)));
    return ROWMILL_OK;
}

static bool same_key(rowmill_key a, rowmill_key b)
{
    return a.components == b.components && a.count == b.count;
}

/* Appends the writes. With `copies`, nothing of them is borrowed. */
static rowmill_status convert(const rm_layout *layout, const rowmill_write *writes, size_t count,
                              bool copies, rm_arena *scratch, pending *out, rowmill_error *err)
{
    for (const rowmill_write *write = writes; write < writes + count; write++) {
        const rm_mutation before = out->count ? out->items[out->count - 1] : (rm_mutation){0};
        rm_mutation item = {.kind = write->kind,
                            .entity = before.entity,
                            .column = write->column,
                            .timestamp = write->timestamp,
                            .schema = write->schema,
                            .total = write->total};

        if (write == writes || !same_key(write->key, write[-1].key)) {
            rm_arena_reset(scratch);
            RM_TRY(rm_private_key(layout, write->key, scratch, &item.entity, err));
            RM_NEED(item.entity.data = rm_arena_copy(&out->arena, item.entity));
        }
        if (write->kind <= ROWMILL_INCREMENT || write->kind == ROWMILL_CHECK)
            RM_TRY(rm_private_value(&write->value, &item.value, &item.form, err));
        if (copies) {
            RM_TRY(own_text(&item.column, before.column, &out->arena, err));
            RM_TRY(own_text(&item.schema, before.schema, &out->arena, err));
        }
        if (copies && rm_type_is_text(item.value.type))
            RM_NEED(item.value.text.data = rm_arena_copy(&out->arena, item.value.text));
        RM_PUSH(out->items, out->count, &out->arena, item);
    }
    return ROWMILL_OK;
}

rowmill_status rowmill_table_write(rowmill_table *table, const rowmill_write *writes, size_t count,
                                   bool *applied, rowmill_error *err)
{
    rm_arena scratch = {0};
    pending own = {0};
    rm_snapshot *snapshot;

    if (applied)
        *applied = false;
    RM_TRY(rm_table_snapshot(&table->table, &snapshot, err));
    rowmill_status status = convert(snapshot->layout, writes, count, false, &scratch, &own, err);
    rm_mutation_batch batch = {
        .table_id = snapshot->position.table_id, .items = own.items, .count = own.count};
    rm_snapshot_release(snapshot);
    if (status == ROWMILL_OK)
        status = rm_mutate(&table->table, &batch, err);
    rm_arena_free(&own.arena);
    rm_arena_free(&scratch);
    if (applied)
        *applied = batch.applied;
    return status == ROWMILL_OK && !batch.applied && !applied
               ? rm_fail(err, ROWMILL_CONFLICT, "nothing was written: a check failed")
               : status;
}

rowmill_status rowmill_table_put(rowmill_table *table, rowmill_key key, const char *column,
                                 rowmill_value value, rowmill_error *err)
{
    return rowmill_table_write(
        table, &(rowmill_write){.kind = ROWMILL_PUT, .key = key, .column = column, .value = value},
        1, NULL, err);
}

rowmill_status rowmill_table_increment(rowmill_table *table, rowmill_key key, const char *column,
                                       int64_t amount, int64_t *total, rowmill_error *err)
{
    rowmill_write write = {
        .kind = ROWMILL_INCREMENT, .key = key, .column = column, .value = rowmill_long(amount)};

    write.total = total;
    return rowmill_table_write(table, &write, 1, NULL, err);
}

rowmill_status rowmill_table_delete(rowmill_table *table, rowmill_key key, const char *column,
                                    rowmill_error *err)
{
    return rowmill_table_write(
        table, &(rowmill_write){.kind = ROWMILL_DELETE, .key = key, .column = column}, 1, NULL,
        err);
}

rowmill_status rowmill_writer_open(rowmill_table *table, size_t buffer_size, rowmill_writer **out,
                                   rowmill_error *err)
{
    RM_NEED(*out = calloc(1, sizeof **out));
    **out =
        (rowmill_writer){.table = table, .capacity = buffer_size ? buffer_size : DEFAULT_BUFFER};
    return ROWMILL_OK;
}

rowmill_status rowmill_writer_flush(rowmill_writer *writer, rowmill_error *err)
{
    pending *writes = &writer->writes;
    rm_mutation_batch batch = {.items = writes->items, .count = writes->count};
    rowmill_status status = ROWMILL_OK;

    if (writes->count) {
        batch.table_id = writer->snapshot->position.table_id;
        status = rm_mutate(&writer->table->table, &batch, err);
    }
    /* Writes that may have landed must not be made again. */
    if (status != ROWMILL_OK && !batch.commit)
        return status;
    rm_arena_reset(&writes->arena);
    writes->count = writer->size = 0;
    rm_snapshot_release(writer->snapshot);
    writer->snapshot = NULL;
    return status;
}

static rowmill_status check_added(rowmill_writer *writer, size_t first, rowmill_error *err)
{
    const pending *writes = &writer->writes;
    rm_snapshot *newer;

    rm_arena_reset(&writer->scratch);
    const rowmill_status status = rm_check_mutations(writer->snapshot, writes->items + first,
                                                     writes->count - first, &writer->scratch, err);
    if (status == ROWMILL_OK)
        return status;
    /* The column may be newer than the snapshot. */
    RM_TRY(rm_table_snapshot(&writer->table->table, &newer, err));
    const rowmill_status again = rm_check_mutations(newer, writes->items + first,
                                                    writes->count - first, &writer->scratch, err);
    rm_snapshot_release(newer);
    return again;
}

rowmill_status rowmill_writer_add(rowmill_writer *writer, const rowmill_write *writes, size_t count,
                                  rowmill_error *err)
{
    bool looks_back = false;
    size_t size = 0;

    for (size_t i = 0; i < count; i++) {
        if (writes[i].kind == ROWMILL_CHECK || writes[i].total)
            return rm_fail(err, ROWMILL_INVALID,
                           "a buffered write cannot check a cell or return a total");
        looks_back |= writes[i].kind == ROWMILL_DELETE_LATEST;
        size += 2 * sizeof(rm_mutation) +
                (writes[i].kind <= ROWMILL_PUT_AT && writes[i].value.type >= ROWMILL_STRING
                     ? writes[i].value.text.size
                     : 0);
    }
    /* The latest version may be one that is still in the buffer. */
    if (looks_back || writer->size + size > writer->capacity ||
        writer->writes.count + count > RM_MUTATIONS_LIMIT)
        RM_TRY(rowmill_writer_flush(writer, err));
    if (!writer->snapshot)
        RM_TRY(rm_table_snapshot(&writer->table->table, &writer->snapshot, err));

    const size_t first = writer->writes.count;
    rowmill_status status = convert(writer->snapshot->layout, writes, count, true, &writer->scratch,
                                    &writer->writes, err);
    if (status == ROWMILL_OK && count)
        status = check_added(writer, first, err);
    if (status != ROWMILL_OK)
        writer->writes.count = first;
    writer->size += size;
    return status;
}

rowmill_status rowmill_writer_close(rowmill_writer *writer, rowmill_error *err)
{
    if (!writer)
        return ROWMILL_OK;
    const rowmill_status status = rowmill_writer_flush(writer, err);
    rm_snapshot_release(writer->snapshot);
    rm_arena_free(&writer->writes.arena);
    rm_arena_free(&writer->scratch);
    free(writer);
    return status;
}
