/* What the coordinator has found out about an input, for executors; and what they find as they
 * read it, for the coordinator. */
#include "formats/input_state.h"

#include "cluster/parcel.h"

#define REQUEST_COST RM_MIB

/* Most splits follow on the one before, and then take a few bytes. */
static void wire_splits(rm_wire *wire, rm_input *input, rm_opened_file *file, size_t count)
{
    uint64_t end = file->from, line = 0;

    for (size_t s = 0; s < count; s++) {
        rm_split *split = &input->splits[file->first_split + s];

        split->file = file;
        split->offset = end + rm_wire_number(wire, split->offset - end);
        split->size = rm_wire_number(wire, split->size);
        split->line = line + rm_wire_number(wire, split->line - line);
        split->rough_ends = (uint8_t)rm_wire_number(wire, split->rough_ends);
        end = split->offset + split->size;
        line = split->line;
    }
}

static rowmill_status wire_survey(rm_wire *wire, rm_input *input, rowmill_error *err)
{
    input->guess_failed = rm_wire_number(wire, input->guess_failed);
    input->splits_guessed = rm_wire_number(wire, input->splits_guessed);
    input->starts_guessed = rm_wire_number(wire, input->starts_guessed);
    input->size = rm_wire_number(wire, input->size);
    RM_WIRE_LIST(wire, input->splits, input->split_count, &input->arena);
    RM_NEED(input->rejected =
                rm_wire_room(wire, input->rejected,
                             (input->split_count + 1) * sizeof *input->rejected, &input->arena));
    for (size_t f = 0, next = 0; f < input->file_count; f++) {
        rm_opened_file *file = &input->files[f];
        /* While splits are being found, a file may have some that the input does not. */
        const size_t listed = input->split_count ? file->split_count : 0;

        file->from = rm_wire_number(wire, file->from);
        file->from_line = rm_wire_number(wire, file->from_line);
        file->is_skipped = rm_wire_number(wire, file->is_skipped);
        file->first_split = next;
        const size_t count = rm_wire_number(wire, listed);
        if (wire->receives)
            file->split_count = count;
        wire_splits(wire, input, file, count);
        next += count;
    }
    for (size_t f = 0, count = rm_wire_number(wire, input->field_count); f < count; f++) {
        const bool is_known = f < input->field_count;
        const char *name = rm_wire_text(wire, is_known ? input->names[f] : NULL);

        if (!is_known)
            RM_TRY(rm_add_field(input, (rm_input_field){.name = name}, err));
        input->fields[f].is_path = rm_wire_number(wire, input->fields[f].is_path);
    }
    return ROWMILL_OK;
}

rowmill_status rm_agree_on_survey(rm_input *input, rowmill_error *err)
{
    if (!input->runtime->cluster || (rm_is_executor(input->runtime) && input->splits_stand))
        return ROWMILL_OK;
    input->splits_stand |= rm_is_executor(input->runtime);
    if (!input->rejected)
        RM_NEW_ZERO(input->rejected, &input->arena, 1);
    rm_agreement survey = rm_agree(input->runtime, "survey");
    return rm_agreed(&survey, wire_survey(&survey.wire, input, err), err);
}

static rowmill_status take_rejects(rm_input *input, const rm_file *parcel, rm_rejected *rejected,
                                   rowmill_error *err)
{
    const rm_rejected sent = *rejected;
    rm_buffer *room = &input->workers->records;

    room->size = 0;
    RM_NEED(rm_buffer_room(room, sent.records_size + sent.reasons_size));
    RM_TRY(
        rm_file_read(parcel, sent.offset, room->data, sent.records_size + sent.reasons_size, err));
    return rm_rejects_add(&input->rejects, rm_bytes(room->data, sent.records_size),
                          rm_bytes(room->data + sent.records_size, sent.reasons_size), sent.count,
                          rejected, err);
}

static rowmill_status pool_rejects(rm_input *input, rm_wire *wire, rowmill_error *err)
{
    rm_file parcel = {0};
    uint64_t id = 0;

    if (wire->sends && input->rejects.count)
        RM_TRY(rm_parcel_copy(input->runtime, &input->rejects.waiting, &id, err));
    if ((id = rm_wire_number(wire, id)) == 0)
        return ROWMILL_OK;
    rowmill_status status =
        wire->receives ? rm_parcel_open(input->runtime, id, &parcel, err) : ROWMILL_OK;
    for (size_t split = 0; status == ROWMILL_OK; split++) {
        while (wire->sends && split < input->split_count && !input->rejected[split].count)
            split++;
        if ((split = rm_wire_number(wire, split)) >= input->split_count || wire->in.failed)
            break;
        rm_wire_plain(wire, &input->rejected[split], sizeof *input->rejected);
        if (wire->receives)
            status = take_rejects(input, &parcel, &input->rejected[split], err);
    }
    rm_file_close(&parcel);
    return status;
}

static rowmill_status pool(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_input *input = context;

    (void)share;
    input->good_records += rm_wire_gain(wire, input->good_records);
    input->blank_records += rm_wire_gain(wire, input->blank_records);
    for (size_t f = 0; rm_format_at(f); f++)
        for (size_t t = 0; rm_format_at(f)->tallies && t < RM_TALLIES_LIMIT; t++)
            input->tallies[f][t] += rm_wire_gain(wire, input->tallies[f][t]);
    rm_wire_same(wire, input->list.count);
    for (uint32_t l = 0; l < input->list.count; l++)
        if (rm_wire_gain(wire, input->seen[l]))
            input->seen[l] = true;
    return pool_rejects(input, wire, err);
}

static rowmill_status learn(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_input *input = context;

    (void)share, (void)err;
    if (rm_wire_gain(wire, input->guess_failed))
        input->guess_failed = true;
    return ROWMILL_OK;
}

void rm_stage_samples_input(rm_stage *stage, rm_input *input)
{
    stage->stays = stage->size < RM_WORTH_SPREADING;
    rm_stage_join(stage, (rm_party){input, .learn = learn});
}

void rm_stage_reads_input(rm_stage *stage, rm_input *input)
{
    stage->size += input->size;
    rm_stage_join(stage, (rm_party){input, .pool = pool, .learn = learn});
}

/* A request takes as long as REQUEST_COST bytes do, and some formats unpack all of a file. */
uint64_t rm_input_peek_cost(const rm_input *input, size_t splits)
{
    for (size_t f = 0; f < input->file_count; f++)
        if (input->files[f].as_read.format->reads_itself)
            return input->size;
    return rm_is_remote(input->files->as_read.source.path) ? splits * REQUEST_COST : 0;
}
