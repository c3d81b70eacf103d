/* A store over a table's column: read whole if it fits, and otherwise a key at a time. */
#include "host/lookup_store.h"

#include "base/number.h"
#include "host/values.h"
#include "store/entity.h"
#include "store/reader.h"

#define TASKS_PER_THREAD 8

typedef struct table_worker {
    rm_arena scratch;
    rm_reader *scanner, *getter;
    rm_cell_decoder *decoder;
    rm_chunk_cache cache;
} table_worker;

struct rm_table_store {
    rm_table table;
    rm_snapshot *snapshot;
    rm_selection selection;
    rm_request scan, get;
    rm_ranges ranges;
    table_worker *workers;
    rm_index *filled; /* by the scan in hand */
};

static rowmill_status read_time(const rm_store *store, const char *name, int64_t least,
                                int64_t *time, rowmill_error *err)
{
    const char *text = rm_store_property(store, name);

    return !text || (rm_parse_long(rm_trim(rm_text(text)), time) && *time >= least)
               ? ROWMILL_OK
               : rm_fail(err, ROWMILL_BAD_DATA,
                         "%s must be a time in milliseconds, from %lld on, not \"%s\"", name,
                         (long long)least, rm_excerpt_of(rm_text(text)).text);
}

static rowmill_status find_column(rm_store *store, rowmill_error *err)
{
    rm_table_store *self = store->table;
    const rm_layout *layout = self->snapshot->layout;
    const char *column = rm_store_property(store, "column");

    RM_TRY(rm_find_column(layout, column, &self->selection, err));
    if (rm_selects_family(&self->selection))
        return rm_fail(err, ROWMILL_BAD_DATA, "%s is a family; name one of its columns", column);
    self->selection.max_versions = RM_UNLIMITED;
    RM_TRY(rm_store_reader(store, &self->selection.reader, err));
    for (unsigned w = 0; w < self->table.runtime->threads; w++)
        RM_TRY(rm_cell_decoder_open(layout, self->selection.column, self->selection.reader,
                                    RM_AS_JSON, &self->workers[w].decoder, err));
    store->index.type = rm_cell_decoder_type(self->workers->decoder, self->selection.column);
    store->keys = (rm_store_keys){.type = layout->key.count == 1 && !rm_layout_hides_keys(layout)
                                              ? layout->key.parts->type
                                              : RM_TYPE_AVRO,
                                  .layout = layout};
    return ROWMILL_OK;
}

rowmill_status rm_table_store_start(rm_runtime *runtime, rm_store *store, rowmill_error *err)
{
    rm_table_store *self;
    table_worker *workers;

    RM_NEW_ZERO(self, &store->arena, 1);
    RM_NEW_ZERO(workers, &store->arena, runtime->threads);
    self->workers = workers;
    store->table = self;
    RM_TRY(rm_table_open(runtime, rm_store_property(store, "table.uri"), &self->table, err));
    RM_TRY(rm_job_snapshot(&self->table, rm_path_of("store %s", store->binding.name).text, true,
                           &self->snapshot, err));
    self->get = (rm_request){.selections = &self->selection,
                             .count = 1,
                             .now = rm_snapshot_now(&self->table, self->snapshot)};
    RM_TRY(read_time(store, "min.ts", 0, &self->get.min_time, err));
    RM_TRY(read_time(store, "max.ts", self->get.min_time + (self->get.min_time < INT64_MAX),
                     &self->get.end_time, err));
    self->scan = self->get;
    self->scan.with_keys = self->scan.unordered = true;
    return find_column(store, err);
}

static rowmill_status scan_range(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    const rm_store *store = context;
    rm_table_store *self = store->table;
    table_worker *own = &self->workers[worker];
    rm_batch rows;

    if (!own->scanner)
        RM_TRY(rm_reader_open(&self->table, self->snapshot, &self->scan, NULL, &own->scanner, err));
    RM_TRY(rm_reader_seek(own->scanner, self->ranges.bounds[task], self->ranges.bounds[task + 1],
                          err));
    for (;;) {
        rm_arena_reset(&own->scratch);
        RM_TRY(rm_reader_next(own->scanner, &rows, err));
        if (rows.count == 0)
            return ROWMILL_OK;
        rm_vector keys = rows.columns[RM_KEYS], values = rows.columns[RM_FIRST_CELL];
        if (store->keys.type != RM_TYPE_AVRO)
            RM_TRY(rm_entities_decode(store->keys.layout, &rows.columns[RM_KEYS], &own->scratch,
                                      &keys, err));
        RM_TRY(rm_decode_cells(own->decoder, &values, &own->scratch, err));
        RM_TRY(rm_index_add(self->filled, task, worker, &keys, &values, false, err));
    }
}

static rowmill_status scan(rm_store *store, rm_index *index, rowmill_error *err)
{
    rm_table_store *self = store->table;
    rm_runtime *runtime = self->table.runtime;

    RM_TRY(rm_plan_ranges(&self->table, self->snapshot, rm_text(""), rm_text(""),
                          (size_t)TASKS_PER_THREAD * runtime->threads, &store->arena, &self->ranges,
                          err));
    RM_TRY(rm_index_begin(self->filled = index, self->ranges.count, err));
    const rowmill_status status =
        rm_run_stage(runtime, "reading a store", self->ranges.count, scan_range, store, err);
    for (table_worker *own = self->workers; own < self->workers + runtime->threads; own++) {
        rm_reader_close(own->scanner);
        own->scanner = NULL;
        rm_arena_free(&own->scratch);
    }
    RM_TRY(status);
    return rm_index_finish(index, err);
}

rowmill_status rm_table_store_load(rm_store *store, rowmill_error *err)
{
    const rowmill_status status = scan(store, &store->index, err);

    if (!rm_index_is_full(&store->index))
        return status;
    rm_index_free(&store->index);
    store->stays_on_disk = true;
    for (unsigned w = 0; w < store->index.threads; w++)
        store->table->workers[w].cache.capacity = store->index.most_bytes / store->index.threads;
    rm_note(store->table->table.runtime,
            "store \"%s\" does not fit into %zu MiB, its share of --memory, so it is read a key at "
            "a time, which is slower",
            store->binding.name, store->index.most_bytes / RM_MIB);
    return ROWMILL_OK;
}

rowmill_status rm_table_store_digest(rm_store *store, uint64_t *digest, rowmill_error *err)
{
    rm_index index = {.threads = store->index.threads, .only_digests = true};
    const rowmill_status status = scan(store, &index, err);

    *digest = index.digest;
    rm_index_free(&index);
    return status;
}

rowmill_status rm_table_store_get(rm_store *store, unsigned worker, rowmill_bytes key,
                                  rm_arena *arena, rowmill_value *value, rowmill_error *err)
{
    rm_table_store *self = store->table;
    table_worker *own = &self->workers[worker];
    rm_value only = {.type = store->keys.type, .text = key};
    rm_batch rows;

    *value = rowmill_null();
    if (key.size > RM_KEY_LIMIT && only.type != RM_TYPE_AVRO)
        return ROWMILL_OK;
    rm_arena_reset(&own->scratch);
    if (!rm_type_is_text(only.type))
        only.integer = (int64_t)rm_load64(key.data);
    if (only.type == RM_TYPE_INT && only.integer != (int32_t)only.integer)
        return ROWMILL_OK;
    if (only.type != RM_TYPE_AVRO)
        RM_TRY(rm_entity_encode(store->keys.layout, &only, 1, &own->scratch, &key, err));
    if (!own->getter)
        RM_TRY(rm_reader_open(&self->table, self->snapshot, &self->get, &own->cache, &own->getter,
                              err));
    rm_cache_make_room(&own->cache);
    RM_TRY(rm_reader_seek_entity(own->getter, key, err));
    RM_TRY(rm_reader_next(own->getter, &rows, err));
    if (rows.count == 0)
        return ROWMILL_OK;
    rm_vector cells = rows.columns[RM_FIRST_CELL];
    RM_TRY(rm_decode_cells(own->decoder, &cells, &own->scratch, err));
    only = rm_vector_value(&cells, 0);
    if (rm_type_is_text(only.type))
        RM_NEED(only.text.data = rm_arena_copy(arena, only.text));
    *value = rm_public_value(&only, ROWMILL_JSON);
    return ROWMILL_OK;
}

void rm_table_store_close(rm_table_store *table)
{
    if (!table)
        return;
    for (unsigned w = 0; w < table->table.runtime->threads; w++) {
        table_worker *own = &table->workers[w];
        rm_reader_close(own->getter);
        rm_cell_decoder_close(own->decoder);
        rm_cache_free(&own->cache);
        rm_arena_free(&own->scratch);
    }
    rm_snapshot_release(table->snapshot);
    rm_table_close(&table->table);
}
