/* An output whose tasks run on executors. Each of those writes a parcel: the finished text or
 * blocks, or for a format that only one process can write, the rows. */
#include "formats/output_state.h"

#include "cluster/parcel.h"
#include "data/batch_wire.h"

typedef struct piece {
    uint64_t parcel, size, rows;
} piece;

typedef struct joining {
    rm_output *output;
    piece *pieces;
    size_t count;
} joining;

typedef struct copying {
    rm_output *output;
    unsigned worker;
    rm_arena arena;
} copying;

rowmill_status rm_send_text(rm_output *output, rm_buffer *text, rowmill_error *err)
{
    rm_file *parcel = &output->target.file;

    if (text->size == 0)
        return rm_buffer_check(text, err);
    output->aligned.size = 0;
    if (!output->is_verbatim)
        rm_put_frame(&output->aligned, (uint32_t)(output->rows - output->rows_sent), 0,
                     rm_buffer_bytes(text));
    const rowmill_bytes bytes = rm_buffer_bytes(output->is_verbatim ? text : &output->aligned);
    RM_NEED(!text->failed && !output->aligned.failed);
    output->rows_sent = output->rows;
    text->size = 0;
    if (!output->parcel)
        RM_TRY(rm_parcel_create(output->runtime, &output->parcel, parcel, err));
    return rm_file_append(parcel, bytes, err);
}

rowmill_status rm_send_rows(rm_output *output, const rm_batch *rows, rm_buffer *text,
                            rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(&output->arena);
    rm_wire wire = {.sends = true, .out = *text};
    rm_batch sent = *rows;
    const rowmill_status status = rm_wire_batch(&wire, &sent, &output->arena, err);

    *text = wire.out;
    rm_arena_rewind(&output->arena, mark);
    return status;
}

/* All blocks of a file end in its own random bytes. The first verbatim piece has the header. */
static rowmill_status brief(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_output *output = ((joining *)context)->output;

    (void)share;
    if (output->blocks && !output->sends_rows)
        rm_wire_plain(wire, output->blocks->sync, sizeof output->blocks->sync);
    if (!output->is_verbatim)
        return ROWMILL_OK;
    const rowmill_bytes header = rm_wire_bytes(wire, rm_buffer_bytes(&output->held));
    output->held.size = 0;
    if (!wire->receives || output->runtime->cluster->first)
        return ROWMILL_OK;
    rm_put_bytes(&output->held, header);
    return rm_send_text(output, &output->held, err);
}

static rowmill_status pool(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    joining *self = context;
    rm_output *output = self->output;
    piece own = {output->parcel, output->target.file.written, output->rows};

    (void)share;
    /* No checksum would tell of a loss in a verbatim one. */
    if (wire->sends && own.parcel)
        RM_TRY(output->is_verbatim ? rm_file_sync(&output->target.file, err)
                                   : rm_parcel_finish(&output->target.file, ROWMILL_OK, err));
    rm_wire_plain(wire, &own, sizeof own);
    if (wire->receives && own.parcel)
        RM_PUSH(self->pieces, self->count, &output->arena, own);
    return ROWMILL_OK;
}

static rowmill_status copy_frame(void *context, const rm_frame *frame, rowmill_bytes body,
                                 rowmill_error *err)
{
    copying *self = context;
    rm_wire wire = rm_wire_from(body);
    rm_batch rows = {0};

    if (!self->output->sends_rows) {
        rm_put_bytes(rm_output_buffer(self->output, self->worker), body);
        return rm_output_wrote(self->output, self->worker, frame->rows, err);
    }
    while (rm_parser_left(&wire.in)) {
        rm_arena_reset(&self->arena);
        RM_TRY(rm_wire_batch(&wire, &rows, &self->arena, err));
        RM_TRY(rm_output_add(self->output, self->worker, &rows, err));
    }
    return rm_wire_check(&wire, err);
}

static rowmill_status copy_piece(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    const joining *self = context;
    copying task = {.output = self->output, .worker = worker};
    rm_file parcel;
    rowmill_status status =
        rm_parcel_open(self->output->runtime, self->pieces[index].parcel, &parcel, err);

    if (status == ROWMILL_OK)
        status = rm_parcel_frames(&parcel, 0, self->pieces[index].size, copy_frame, &task, err);
    rm_file_close(&parcel);
    rm_arena_free(&task.arena);
    return status;
}

rowmill_status rm_output_spread(rm_output *output, const rm_stage *stage, rowmill_error *err)
{
    rm_runtime *runtime = output->runtime;
    joining self = {.output = output};
    rm_stage spread = *stage;

    /* The first few rows are sooner had here. */
    spread.stays |= output->max_rows != 0;
    if (!output->is_piece && !rm_stage_leaves(runtime, &spread)) {
        RM_TRY(rm_stage_stay(runtime, stage, err));
        return rm_output_run_here(output, stage, err);
    }
    output->fn = stage->fn;
    output->context = stage->context;
    output->turn = output->is_piece ? runtime->cluster->first : 0;
    spread.fn = rm_output_task;
    spread.context = output;
    rm_stage_join(&spread, (rm_party){&self, .brief = brief, .pool = pool});
    RM_TRY(rm_spread(runtime, &spread, err));
    if (output->is_piece)
        return ROWMILL_OK;
    for (const piece *own = self.pieces; output->is_verbatim && self.count; own++, self.count--) {
        RM_TRY(rm_check_cancelled(runtime, err));
        RM_TRY(rm_file_absorb(&output->target.file, rm_parcel_path(runtime, own->parcel).text,
                              own->size, err));
        output->rows += own->rows;
    }
    return rm_output_run(output, "joining the output", self.count, copy_piece, &self, err);
}
