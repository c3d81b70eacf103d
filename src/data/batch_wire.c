#include "data/batch_wire.h"

static rowmill_status wire_array(rm_wire *wire, void *pointer, size_t size, rm_arena *arena,
                                 rowmill_error *err)
{
    void *items;

    memcpy(&items, pointer, sizeof items);
    RM_NEED(items = rm_wire_room(wire, items, size, arena));
    rm_wire_plain(wire, items, size);
    memcpy(pointer, &items, sizeof items);
    return ROWMILL_OK;
}

/* A vector that is sent has no codes, and its text in Arrow's layout. */
static rowmill_status wire_vector(rm_wire *wire, rm_vector *vector, rm_arena *arena,
                                  rowmill_error *err)
{
    vector->type = (rm_type)rm_wire_number(wire, vector->type);
    const size_t count = vector->count = (uint32_t)rm_wire_number(wire, vector->count);

    if (count == 0)
        return wire->receives ? rm_vector_blank(vector->type, 0, RM_NULL, arena, vector, err)
                              : ROWMILL_OK;
    if (rm_wire_number(wire, vector->states != NULL))
        RM_TRY(wire_array(wire, &vector->states, count, arena, err));
    if (!rm_type_is_text(vector->type))
        return vector->type == RM_TYPE_NULL
                   ? ROWMILL_OK
                   : wire_array(wire, &vector->words, count * sizeof *vector->words, arena, err);
    RM_TRY(wire_array(wire, &vector->begins, (count + 1) * sizeof *vector->begins, arena, err));
    vector->ends = vector->begins + 1;
    return wire_array(wire, (void *)&vector->text, vector->begins[count], arena, err);
}

rowmill_status rm_wire_batch(rm_wire *wire, rm_batch *batch, rm_arena *arena, rowmill_error *err)
{
    batch->count = (uint32_t)rm_wire_number(wire, batch->count);
    RM_WIRE_LIST(wire, batch->columns, batch->width, arena);
    for (uint32_t c = 0; c < batch->width; c++) {
        rm_vector vector = batch->columns[c];

        if (wire->sends && vector.count) {
            RM_TRY(rm_vector_flatten(&vector, arena, &vector, err));
            RM_TRY(rm_vector_concat(&vector, 1, arena, &vector, err));
        }
        RM_TRY(wire_vector(wire, &vector, arena, err));
        if (wire->receives)
            batch->columns[c] = vector;
    }
    return ROWMILL_OK;
}
