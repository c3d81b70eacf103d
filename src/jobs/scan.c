/* `scan` and `get`: prints ranges of a table, a batch at a time where each column has one value. */
#include "engine/arrow_columns.h"
#include "jobs/cell_printer.h"
#include "store/entity.h"

typedef struct scanning {
    const rm_scan_job *job;
    rm_arena arena;
    rm_snapshot *snapshot;
    rm_table_read read;
    rm_selection *selections;
    uint32_t count;
    rowmill_bytes *ranges;
    size_t bounds;
    rm_source *source;
    rm_output *output;
} scanning;

static rowmill_status select_name(scanning *self, const char *name, rowmill_error *err)
{
    const rm_layout *layout = self->snapshot->layout;
    const rowmill_status status =
        rm_select(layout, name, &self->arena, &self->selections, &self->count, err);

    if (status != ROWMILL_NOT_FOUND || !name || rm_find_key_part(layout, name) < 0)
        return status;
    /* The key is always shown, and every row has one. */
    self->read.rows = RM_ROWS_THAT_EXIST;
    return ROWMILL_OK;
}

static rowmill_status select_columns(scanning *self, rowmill_error *err)
{
    rm_texts in_uri = {0};

    self->read.rows = RM_ROWS_WITH_CELLS;
    RM_TRY(rm_table_name_columns(&self->read.table->id, &self->arena, &in_uri.items, &in_uri.count,
                                 err));
    for (size_t c = 0; c < in_uri.count; c++)
        RM_TRY(select_name(self, in_uri.items[c], err));
    for (size_t c = 0; c < self->job->columns.count; c++)
        RM_TRY(select_name(self, self->job->columns.items[c], err));
    if (self->count == 0)
        self->read.rows = RM_ROWS_THAT_EXIST;
    if (in_uri.count + self->job->columns.count == 0)
        RM_TRY(select_name(self, NULL, err));
    for (uint32_t s = 0; s < self->count; s++)
        self->selections[s].max_versions = self->job->view.max_versions;
    return ROWMILL_OK;
}

static rowmill_status add_entity(scanning *self, rowmill_bytes entity, rowmill_error *err)
{
    char *limit;

    RM_NEED(limit = rm_arena_copy(&self->arena, entity));
    limit[entity.size] = 1;
    RM_PUSH(self->ranges, self->bounds, &self->arena, entity);
    RM_PUSH(self->ranges, self->bounds, &self->arena, rm_bytes(limit, entity.size + 1));
    self->read.ranges = self->ranges;
    self->read.range_count++;
    return ROWMILL_OK;
}

static rowmill_status find_entities(scanning *self, rowmill_error *err)
{
    const rm_layout *layout = self->snapshot->layout;
    const rm_texts keys = self->job->keys, ids = self->job->entity_ids;
    rowmill_bytes entity;

    for (size_t k = 0, taken; k < keys.count; k += taken) {
        RM_TRY(rm_entity_from_words(layout, keys.items + k, keys.count - k, &self->arena, &entity,
                                    &taken, err));
        RM_TRY(add_entity(self, entity, err));
    }
    for (size_t i = 0; i < ids.count; i++) {
        RM_TRY(rm_entity_parse(layout, ids.items[i], &self->arena, &entity, err));
        RM_TRY(add_entity(self, entity, err));
    }
    return ROWMILL_OK;
}

static rowmill_status print_batch(void *context, unsigned worker, const rm_batch *rows,
                                  rowmill_error *err)
{
    const scanning *self = context;

    return rm_output_add(self->output, worker, rows, err);
}

static rowmill_status print_task(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    scanning *self = context;

    return rm_source_run(self->source, task, worker, print_batch, self, err);
}

static rowmill_status find_arrow_types(scanning *self, uint32_t key_width,
                                       rm_output_options *options, rowmill_error *err)
{
    const rm_layout *layout = self->snapshot->layout;
    rm_arrow_type *types;

    RM_NEW(types, &self->arena, key_width + self->count);
    for (uint32_t p = 0; p < key_width; p++)
        RM_TRY(rm_key_arrow_type(layout, p, &self->arena, &types[p], err));
    for (uint32_t s = 0; s < self->count; s++)
        RM_TRY(rm_selection_arrow_type(layout, &self->selections[s], &self->arena,
                                       &types[key_width + s], err));
    options->arrow_types = types;
    return ROWMILL_OK;
}

static const char *qualifier_of(const char *name)
{
    const char *colon = strchr(name, ':');

    return colon ? colon + 1 : name;
}

static rowmill_status bare_names(rm_field *fields, uint32_t key_width, uint32_t width,
                                 rm_arena *arena, rowmill_error *err)
{
    const char **names; /* each field's bare name, and after those their full ones */
    rm_name_index index;

    RM_NEW(names, arena, 2 * width);
    RM_TRY(rm_name_index_new(2 * (size_t)width, arena, &index, err));
    for (uint32_t n = 0; n < 2 * width; n++) {
        const char *full = fields[n < width ? n : n - width].name;
        names[n] = n < key_width || n >= width ? full : qualifier_of(full);
        rm_name_index_add(&index, names[n], n);
    }
    for (uint32_t f = key_width; f < width; f++) {
        rm_name_search search = rm_name_search_of(&index, SIZE_MAX, rm_text(names[f]));
        bool is_alone = true;
        for (uint32_t n; is_alone && rm_name_search_next(&search, &n);)
            is_alone = n == f || n == width + f || strcmp(names[n], names[f]) != 0;
        fields[f].name = is_alone ? names[f] : fields[f].name;
    }
    return ROWMILL_OK;
}

static rowmill_status scan(scanning *self, rm_table *table, rowmill_error *err)
{
    const rm_scan_job *job = self->job;
    bool by_cells = job->output.format == RM_OUTPUT_KIJI;
    rm_source_column *columns;
    rm_field *fields;

    RM_TRY(rm_view_open(table, &job->view, &self->snapshot, &self->read, err));
    self->read.ordered = true;
    RM_TRY(select_columns(self, err));
    RM_TRY(job->keys.count || job->entity_ids.count
               ? find_entities(self, err)
               : rm_view_divide(&job->view, SIZE_MAX, &self->arena, &self->read, err));

    const rm_layout *layout = self->snapshot->layout;
    const uint32_t key_width = rm_layout_stored_key(layout)->count, width = key_width + self->count;
    RM_NEW(columns, &self->arena, width);
    RM_NEW(fields, &self->arena, width);
    for (uint32_t f = 0; f < width; f++) {
        const rm_selection *selection = f < key_width ? NULL : &self->selections[f - key_width];
        columns[f] = (rm_source_column){.selection = selection, .key_field = f};
        fields[f] =
            selection ? (rm_field){rm_selection_name(layout, selection, &self->arena), RM_TYPE_AVRO}
                      : rm_entity_field(layout, f);
        RM_NEED(fields[f].name);
        if (selection && !rm_prints_as_json(selection))
            RM_TRY(rm_decoded_type(layout, selection->column, &fields[f].type, err));
        by_cells |= selection && rm_prints_as_json(selection);
    }
    if (!by_cells)
        RM_TRY(rm_table_source_open(&self->read,
                                    &(rm_source_request){columns, width, job->view.conditions.items,
                                                         job->view.conditions.count},
                                    &self->source, err));
    if (job->bare_names)
        RM_TRY(bare_names(by_cells ? fields : self->source->fields, key_width, width, &self->arena,
                          err));
    rm_output_options options = job->output;
    if (rm_output_is_arrow(options.format))
        RM_TRY(find_arrow_types(self, key_width, &options, err));
    RM_TRY(rm_output_open(table->runtime, &options, by_cells ? fields : self->source->fields, width,
                          key_width, &self->output, err));
    if (by_cells)
        RM_TRY(
            rm_print_cells(&(rm_cell_scan){&self->read, self->selections, self->count, fields,
                                           job->view.conditions, job->output.format, self->output},
                           err));
    else
        RM_TRY(rm_output_run(self->output, "scanning", self->source->tasks, print_task, self, err));
    rm_count(table->runtime, "ROWS_WRITTEN", (int64_t)rm_output_rows(self->output));
    return ROWMILL_OK;
}

rowmill_status rm_scan(rm_table *table, const rm_scan_job *job, rowmill_error *err)
{
    scanning self = {.job = job};
    const rowmill_status status = scan(&self, table, err);

    rm_output_close(self.output);
    rm_source_close(self.source);
    rm_snapshot_release(self.snapshot);
    rm_arena_free(&self.arena);
    return status;
}
