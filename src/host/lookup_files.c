/* Stores that are read from files, through the readers of every other input. */
#include "host/lookup_store.h"

#include "cluster/cargo.h"
#include "data/builder.h"
#include "data/json_text.h"
#include "formats/input.h"
#include "formats/source_file.h"
#include "host/values.h"

enum { KEY, FIRST_VALUE };

typedef struct file_worker {
    rm_arena scratch;
    rm_builder keys, values;
} file_worker;

typedef struct loading {
    rm_store *store;
    rm_runtime *job;
    rm_runtime runtime; /* of its own, so that the job's counters are left alone */
    rm_arena arena;
    rm_input_options options;
    rm_input *input;
    const char *key_field, *value_field; /* NULL where the file is to say */
    rm_wanted *wanted;
    uint32_t wanted_count;
    bool is_whole; /* the value is the record */
    file_worker *workers;
} loading;

rowmill_status rm_file_store_start(rm_runtime *runtime, rm_store *store, rowmill_error *err)
{
    const char *delimiter = rm_store_property(store, "delim"), *path;
    const rm_schema *reader;
    rm_source_file *files;
    size_t count;

    for (const char *at = rm_store_property(store, "paths"), *end = at; *end; at = end + 1) {
        end = strchrnul(at, ',');
        RM_NEED(path = rm_arena_copy(&store->arena, rm_trim(rm_bytes(at, (size_t)(end - at)))));
        if (*path)
            RM_PUSH(store->paths.items, store->paths.count, &store->arena, path);
    }
    if (store->paths.count == 0 || (delimiter && !*delimiter))
        return rm_fail(err, ROWMILL_BAD_DATA, "its property \"%s\" is empty",
                       store->paths.count ? "delim" : "paths");
    RM_TRY(rm_store_reader(store, &reader, err));
    RM_TRY(rm_find_files(runtime->env, store->paths.items, store->paths.count, &store->arena,
                         &files, &count, err));
    for (size_t p = 0; p < store->paths.count; p++)
        rm_ship(runtime, store->paths.items[p], false);
    return ROWMILL_OK;
}

/* Cuts each line at its first delimiter. */
static rowmill_status split_lines(const loading *self, const rm_vector *lines, rm_arena *arena,
                                  rm_vector *keys, rm_vector *values, rowmill_error *err)
{
    const char *given = rm_store_property(self->store, "delim");
    const rowmill_bytes delimiter = rm_text(given ? given : "\t");

    *keys = *values = *lines;
    RM_NEW(keys->ends, arena, lines->count);
    RM_NEW(values->begins, arena, lines->count);
    RM_NEW(values->states, arena, lines->count);
    for (uint32_t row = 0; row < lines->count; row++) {
        const rowmill_bytes line = rm_vector_entry(lines, row);
        const char *at = memmem(line.data, line.size, delimiter.data, delimiter.size);
        keys->ends[row] = at ? (uint32_t)(at - lines->text) : lines->ends[row];
        values->begins[row] = keys->ends[row] + (at ? (uint32_t)delimiter.size : 0);
        values->states[row] = at ? RM_PRESENT : RM_NULL;
    }
    return ROWMILL_OK;
}

static rowmill_status join_fields(const loading *self, const rm_batch *rows, rm_builder *records,
                                  rm_vector *out, rowmill_error *err)
{
    uint32_t count;
    const rm_input_field *fields = rm_input_fields(self->input, &count);

    rm_builder_clear(records);
    for (uint32_t row = 0; row < rows->count; row++) {
        const size_t start = records->text.size;
        for (uint32_t c = FIRST_VALUE; c < rows->width; c++) {
            if (rm_vector_state(&rows->columns[c], row) == RM_ABSENT)
                continue;
            const rm_value value = rm_vector_value(&rows->columns[c], row);
            rm_put_byte(&records->text, records->text.size == start ? '{' : ',');
            rm_put_json_string(&records->text, rm_text(fields[self->wanted[c].field].name));
            rm_put_byte(&records->text, ':');
            rm_put_json(&records->text, &value);
        }
        rm_put_text(&records->text, records->text.size == start ? "{}" : "}");
        rm_builder_end_text(records, RM_PRESENT);
    }
    return rm_builder_view(records, out, err);
}

static rowmill_status encode_keys(const rm_schema *schema, file_worker *own, rm_vector *keys,
                                  rowmill_error *err)
{
    rm_builder_clear(&own->keys);
    for (uint32_t row = 0; row < keys->count; row++) {
        const rm_value json = rm_vector_value(keys, row);
        const rowmill_value key = rm_public_value(&json, ROWMILL_JSON);
        rm_arena_reset(&own->scratch);
        if (key.type != ROWMILL_NULL)
            RM_TRY(rm_avro_from_public(schema, &key, &own->keys.text, &own->scratch, err));
        rm_builder_end_text(&own->keys, rm_vector_state(keys, row));
    }
    return rm_builder_view(&own->keys, keys, err);
}

static rowmill_status load_split(void *context, size_t split, unsigned worker, rowmill_error *err)
{
    const loading *self = context;
    rm_store *store = self->store;
    file_worker *own = &self->workers[worker];
    rm_batch rows;

    RM_TRY(rm_input_read(self->input, split, worker, &rows, err));
    if (rows.count == 0)
        return ROWMILL_OK;
    rm_vector keys = rows.columns[KEY], values = rows.columns[rows.width - 1];
    rm_arena_reset(&own->scratch);
    if (store->binding.kind == RM_STORE_TEXT)
        RM_TRY(split_lines(self, rows.columns, &own->scratch, &keys, &values, err));
    if (store->keys.schema)
        RM_TRY(encode_keys(store->keys.schema, own, &keys, err));
    if (self->is_whole)
        RM_TRY(join_fields(self, &rows, &own->values, &values, err));
    return rm_index_add(&store->index, split, worker, &keys, &values, true, err);
}

static rowmill_status want(loading *self, uint32_t field, bool as_is, rowmill_error *err)
{
    RM_PUSH(self->wanted, self->wanted_count, &self->arena,
            ((rm_wanted){.field = field, .reading = RM_READ_INFERRED, .text_as_is = as_is}));
    return ROWMILL_OK;
}

/* Unless they are named, the key is the first field, and of two fields the value is the other. */
static rowmill_status choose_fields(loading *self, rowmill_error *err)
{
    uint32_t key = 0, value, count;

    self->wanted_count = 0;
    if (self->key_field)
        RM_TRY(rm_input_find(self->input, self->key_field, true, &key, err));
    RM_TRY(want(self, key, true, err));
    if (self->store->binding.kind == RM_STORE_TEXT)
        return ROWMILL_OK;
    if (self->value_field) {
        RM_TRY(rm_input_find(self->input, self->value_field, true, &value, err));
        return want(self, value, false, err);
    }
    const rm_input_field *fields = rm_input_fields(self->input, &count);
    self->is_whole =
        self->store->binding.kind == RM_STORE_AVRO_RECORDS || count != 2 || fields[key].is_path;
    for (uint32_t f = 0; f < count; f++)
        if (self->is_whole ? !fields[f].is_path : f != key)
            RM_TRY(want(self, f, f == key, err));
    return ROWMILL_OK;
}

static rowmill_status settle_types(loading *self, rowmill_error *err)
{
    rm_store *store = self->store;
    uint32_t count;
    const rm_input_field *key = &rm_input_fields(self->input, &count)[self->wanted[KEY].field];
    rm_buffer text = {0};

    store->index.type = self->is_whole ? RM_TYPE_AVRO : self->wanted[self->wanted_count - 1].type;
    store->keys = (rm_store_keys){.type = RM_MAX(self->wanted[KEY].type, RM_TYPE_BOOLEAN)};
    if (store->keys.type != RM_TYPE_AVRO)
        return ROWMILL_OK;
    if (!key->schema)
        return rm_fail(
            err, ROWMILL_BAD_DATA,
            "the key field \"%s\" holds objects or arrays, which only a field of an Avro "
            "file may",
            rm_excerpt_of(rm_text(key->name)).text);
    /* The input's own copy goes with it. */
    rm_put_schema(&text, key->schema);
    const rowmill_status status =
        text.failed ? rm_no_memory(err)
                    : rm_schema_parse_written(rm_buffer_bytes(&text), &store->arena,
                                              &store->keys.schema, err);
    rm_buffer_free(&text);
    return status;
}

static rowmill_status attempt(loading *self, rowmill_error *err)
{
    rm_index *index = &self->store->index;

    RM_TRY(rm_input_survey(self->input, err));
    const size_t splits = rm_input_splits(self->input);
    RM_TRY(rm_index_begin(index, splits, err));
    self->store->keys.type = RM_TYPE_STRING;
    if (splits) {
        RM_TRY(choose_fields(self, err));
        RM_TRY(rm_input_plan(self->input, self->wanted, self->wanted_count, false, err));
        RM_TRY(settle_types(self, err));
        RM_TRY(rm_run_stage(self->job, "reading a store", splits, load_split, self, err));
        RM_TRY(rm_input_finish(self->input, err));
    }
    return rm_index_finish(index, err);
}

static rowmill_status load(loading *self, rowmill_error *err)
{
    const rm_store *store = self->store;
    const rm_store_kind kind = store->binding.kind;
    const bool has_pairs = kind == RM_STORE_AVRO_PAIRS || kind == RM_STORE_SEQUENCE;

    self->key_field = has_pairs ? "key" : rm_store_property(store, "key.field");
    self->value_field = has_pairs ? "value" : rm_store_property(store, "value.field");
    self->options =
        (rm_input_options){.paths = store->paths.items,
                           .path_count = store->paths.count,
                           .format = kind == RM_STORE_TEXT       ? "text"
                                     : kind == RM_STORE_SEQUENCE ? "seq"
                                     : kind == RM_STORE_RECORDS ? rm_store_property(store, "format")
                                                                : "avro",
                           .encoding = rm_store_property(store, "encoding"),
                           .reader_schema = rm_store_property(store, "avro.reader.schema")};
    RM_TRY(rm_runtime_start(&self->runtime, err));
    RM_NEW_ZERO(self->workers, &self->arena, self->runtime.threads);
    for (unsigned w = 0; w < self->runtime.threads; w++)
        self->workers[w].keys.type = self->workers[w].values.type = RM_TYPE_AVRO;
    RM_TRY(rm_input_open(&self->runtime, &self->options, &self->key_field, self->key_field != NULL,
                         &self->input, err));
    const rowmill_status status = attempt(self, err);
    return status == ROWMILL_CONFLICT ? attempt(self, err) : status;
}

rowmill_status rm_file_store_load(rm_runtime *runtime, rm_store *store, rowmill_error *err)
{
    loading self = {.store = store,
                    .job = runtime,
                    .runtime = {.env = runtime->env,
                                .home = runtime->home,
                                .temp_folder = runtime->temp_folder,
                                .threads = runtime->threads,
                                .memory = runtime->memory}};
    const rowmill_status status = load(&self, err);

    if (status != ROWMILL_OK && strstr(err->message, "--encoding"))
        rm_error_append(err, ", which for a store is the property \"encoding\"");
    rm_input_close(self.input, false);
    for (unsigned w = 0; self.workers && w < self.runtime.threads; w++) {
        rm_arena_free(&self.workers[w].scratch);
        rm_builder_free(&self.workers[w].keys);
        rm_builder_free(&self.workers[w].values);
    }
    rm_arena_free(&self.arena);
    return status;
}
