/* An input's files on a cluster. The coordinator opens them all, but leaves copies to executors.
 * An executor gets the list from the plan, and opens one file of each kind of header; the others
 * borrow that header until they are read. */
#include "formats/input_state.h"

#include "base/hash.h"
#include "base/json.h"
#include "cluster/cargo.h"
#include "cluster/parcel.h"
#include "data/avro.h"

#define UNPACKING "unpacking"

static void wire_source(rm_wire *wire, rm_source_file *source)
{
    bool *const flags[] = {&source->keeps_gzip, &source->may_be_cut, &source->is_text,
                           &source->is_gzip,    &source->is_cut,     &source->edges.ends_mid_line};

    source->name = source->path = rm_wire_text(wire, source->path);
    source->copy = rm_wire_text(wire, source->copy);
    source->size = rm_wire_number(wire, source->size);
    source->info.size = rm_wire_number(wire, source->info.size);
    rm_wire_plain(wire, &source->info.changed_ns, sizeof source->info.changed_ns);
    rm_wire_plain(wire, &source->edges.hash, sizeof source->edges.hash);
    for (size_t f = 0; f < RM_COUNT(flags); f++)
        *flags[f] = rm_wire_number(wire, *flags[f]);
    /* That of a file on a shared mount holds on one machine alone. */
    if (source->path && rm_is_remote(source->path))
        rm_wire_plain(wire, &source->info.identity, sizeof source->info.identity);
    else if (wire->receives)
        source->info.identity = 0;
}

typedef struct unpacking {
    rm_input *input;
    size_t *files, count;
    rm_source_file *sources;
    uint64_t *parcels;
} unpacking;

static rowmill_status brief_unpacking(void *context, rm_wire *wire, rm_share share,
                                      rowmill_error *err)
{
    unpacking *self = context;

    (void)share;
    RM_WIRE_LIST(wire, self->sources, self->count, &self->input->arena);
    RM_NEW_ZERO(self->parcels, &self->input->arena, self->count);
    for (size_t f = 0; f < self->count; f++)
        wire_source(wire, &self->sources[f]);
    return ROWMILL_OK;
}

static rowmill_status unpack_file(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    const unpacking *self = context;
    const rm_input *input = self->input;
    rm_source_file *source = &self->sources[index];
    rm_file parcel;

    (void)worker;

    rowmill_status status = rm_parcel_create(input->runtime, &self->parcels[index], &parcel, err);
    if (status == ROWMILL_OK)
        status = rm_source_prepare(input->runtime, source,
                                   source->is_text ? input->options->encoding : NULL, &parcel, err);
    if (status == ROWMILL_OK && !source->spool)
        status = rm_fail(err, ROWMILL_IO, "%s changed while it was being read", source->name);
    /* Nothing checks a copy, so it must be whole. */
    if (status == ROWMILL_OK)
        status = rm_file_sync(&parcel, err);
    rm_file_close(&parcel);
    return status;
}

static rowmill_status pool_unpacking(void *context, rm_wire *wire, rm_share share,
                                     rowmill_error *err)
{
    const unpacking *self = context;
    rm_input *input = self->input;

    for (size_t f = share.first; f < share.end; f++) {
        rm_source_file *source =
            wire->sends ? &self->sources[f] : &input->files[self->files[f]].as_read.source;
        const uint64_t parcel = rm_wire_number(wire, self->parcels[f]);

        source->size = rm_wire_number(wire, source->size);
        source->is_cut = rm_wire_number(wire, source->is_cut);
        source->info.size = rm_wire_number(wire, source->info.size);
        source->info.changed_ns = (int64_t)rm_wire_number(wire, (uint64_t)source->info.changed_ns);
        source->lacks_copy = false;
        RM_NEED(source->copy = rm_arena_copy(&input->arena,
                                             rm_text(rm_parcel_path(input->runtime, parcel).text)));
    }
    return ROWMILL_OK;
}

static rowmill_status spread_unpacking(unpacking *self, size_t tasks, uint64_t size,
                                       rowmill_error *err)
{
    rm_stage stage = rm_stage_of(UNPACKING, tasks, unpack_file, self);

    stage.size = size;
    rm_stage_join(&stage, (rm_party){self, .brief = brief_unpacking, .pool = pool_unpacking});
    return rm_spread(self->input->runtime, &stage, err);
}

static rowmill_status reopen(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    const unpacking *self = context;

    return rm_open_header(self->input, &self->input->files[self->files[index]], worker, err);
}

rowmill_status rm_make_copies(rm_input *input, rowmill_error *err)
{
    unpacking self = {.input = input};
    uint64_t size = 0;

    for (size_t f = 0, count = 0; f < input->file_count; f++) {
        const rm_source_file *source = &input->files[f].as_read.source;
        if (!source->lacks_copy)
            continue;
        RM_PUSH(self.files, count, &input->arena, f);
        RM_PUSH(self.sources, self.count, &input->arena, *source);
        size += 8 * source->info.size;
    }
    if (self.count == 0)
        return ROWMILL_OK;
    RM_TRY(spread_unpacking(&self, self.count, size, err));
    return rm_run_stage(input->runtime, "opening", self.count, reopen, &self, err);
}

/* All of a header that a job's plan can depend on. */
static rowmill_status describe_header(const rm_opened_file *opened, rm_arena *arena, rm_buffer *out,
                                      rowmill_error *err)
{
    const rm_input_file *file = &opened->as_read;

    rm_put_format(out, "%zu %s %d %d %d", opened->format_number, file->reject_extension,
                  file->is_open_ended, file->has_paths, file->defaults != NULL);
    for (uint32_t f = 0; f < file->width; f++) {
        const char *arrow = "";

        rm_put_sized(out, rm_text(file->names[f]));
        rm_put_sized(out, rm_text(file->aliases ? file->aliases[f] : ""));
        rm_put_byte(out, file->types ? file->types[f] : RM_TYPE_NULL);
        if (file->defaults && file->defaults[f])
            rm_put_json_tree(out, file->defaults[f], 0);
        if (file->parts)
            rm_put_schema(out, file->parts[f].schema);
        if (file->arrow_types)
            RM_TRY(rm_arrow_type_text(&file->arrow_types[f], arena, &arrow, err));
        rm_put_sized(out, rm_text(arrow));
    }
    return rm_buffer_check(out, err);
}

static rowmill_status find_models(rm_input *input, rm_buffer *text, rowmill_error *err)
{
    rm_arena *scratch = &input->workers->scratch;
    rm_wide_hash *hashes = NULL;
    size_t *models = NULL, count = 0, hash_count = 0;

    for (size_t f = 0; f < input->file_count; f++) {
        size_t kind = count;

        rm_arena_reset(scratch);
        text->size = 0;
        RM_TRY(describe_header(&input->files[f], scratch, text, err));
        const rm_wide_hash hash = rm_wide_hash_of(rm_buffer_bytes(text));
        while (kind && memcmp(&hashes[kind - 1], &hash, sizeof hash) != 0)
            kind--;
        input->files[f].model = kind ? models[kind - 1] : f;
        if (kind == 0) {
            RM_PUSH(hashes, hash_count, &input->arena, hash);
            RM_PUSH(models, count, &input->arena, f);
        }
    }
    return ROWMILL_OK;
}

rowmill_status rm_ready_file(rm_input *input, rm_opened_file *file, unsigned worker,
                             rowmill_error *err)
{
    const rm_input_file told = file->as_read;

    if (!file->borrows_header)
        return ROWMILL_OK;
    file->borrows_header = false;
    file->as_read =
        (rm_input_file){.source = told.source, .format = told.format, .next = told.next};
    RM_TRY(rm_read_header(input, file, worker, err));
    return file->as_read.data_start == told.data_start && file->as_read.data_end == told.data_end
               ? ROWMILL_OK
               : rm_fail(err, ROWMILL_IO, "%s changed while it was being read", told.source.name);
}

static rowmill_status wire_file(rm_wire *wire, rm_input *input, size_t index, rowmill_error *err)
{
    rm_opened_file *opened = &input->files[index];
    rm_input_file *file = &opened->as_read;

    opened->model = rm_wire_number(wire, opened->model);
    opened->format_number = rm_wire_number(wire, opened->format_number);
    if (wire->receives)
        *file = input->files[opened->model].as_read;
    wire_source(wire, &file->source);
    file->data_start = rm_wire_number(wire, file->data_start);
    file->data_end = rm_wire_number(wire, file->data_end);
    rm_wire_plain(wire, &file->syntax, sizeof file->syntax);
    if (!wire->receives || wire->in.failed)
        return ROWMILL_OK;
    file->format = rm_format_at(opened->format_number);
    file->next = index + 1 < input->file_count ? &opened[1].as_read : NULL;
    opened->borrows_header = true;
    /* It is one of the job's stores as well. */
    const rm_path shipped = rm_shipped_path(input->runtime, file->source.path);
    if (!file->source.copy && strcmp(shipped.text, file->source.path) != 0)
        file->source.copy = file->source.path;
    return opened->model == index ? rm_ready_file(input, opened, 0, err) : ROWMILL_OK;
}

static rowmill_status wire_files(rm_wire *wire, rm_input *input, rowmill_error *err)
{
    RM_WIRE_LIST(wire, input->files, input->file_count, &input->arena);
    for (size_t f = 0; f < input->file_count; f++)
        RM_TRY(wire_file(wire, input, f, err));
    return ROWMILL_OK;
}

rowmill_status rm_agree_on_files(rm_input *input, rowmill_error *err)
{
    rowmill_status status = ROWMILL_OK;
    rm_buffer text = {0};

    if (rm_is_assigned(input->runtime, UNPACKING))
        return spread_unpacking(&(unpacking){.input = input}, RM_AS_BRIEFED, 0, err);
    if (rm_is_coordinator(input->runtime))
        status = find_models(input, &text, err);
    rm_buffer_free(&text);
    RM_TRY(status);
    rm_agreement files = rm_agree(input->runtime, "files");
    return rm_agreed(&files, wire_files(&files.wire, input, err), err);
}
