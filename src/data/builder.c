#include "data/builder.h"

static void end_row(rm_builder *builder, rm_state state)
{
    rm_put_byte(&builder->states, state);
    builder->any_missing |= state != RM_PRESENT;
    builder->count++;
}

static void start_offsets(rm_builder *builder)
{
    if (builder->items.size == 0)
        rm_put(&builder->items, &(uint32_t){0}, sizeof(uint32_t));
}

void rm_builder_end_text(rm_builder *builder, rm_state state)
{
    const uint32_t end = (uint32_t)builder->text.size;

    builder->text.failed |= builder->text.size > UINT32_MAX - RM_PAD;
    start_offsets(builder);
    rm_put(&builder->items, &end, sizeof end);
    end_row(builder, state);
}

void rm_builder_add_missing(rm_builder *builder, rm_state state)
{
    if (rm_type_is_text(builder->type)) {
        rm_builder_end_text(builder, state);
    } else {
        rm_put_u64(&builder->items, 0);
        end_row(builder, state);
    }
}

void rm_builder_add(rm_builder *builder, const rm_value *value)
{
    if (value->type == RM_TYPE_NULL) {
        rm_builder_add_missing(builder, RM_NULL);
    } else if (rm_type_is_text(builder->type)) {
        rm_put_bytes(&builder->text, value->text);
        rm_builder_end_text(builder, RM_PRESENT);
    } else {
        rm_put(&builder->items, &value->integer, sizeof value->integer);
        end_row(builder, RM_PRESENT);
    }
}

rowmill_status rm_builder_view(rm_builder *builder, rm_vector *out, rowmill_error *err)
{
    const bool text = rm_type_is_text(builder->type);

    if (text)
        start_offsets(builder);
    if (!rm_buffer_room(&builder->items, 0) || !rm_buffer_room(&builder->states, 0) ||
        builder->states.failed || builder->items.failed || builder->text.failed)
        return rm_no_memory(err);
    *out = (rm_vector){.type = builder->type, .count = builder->count};
    if (builder->any_missing || builder->type == RM_TYPE_NULL)
        out->states = (uint8_t *)builder->states.data;
    if (text) {
        out->text = rm_buffer_bytes(&builder->text).data;
        out->begins = (uint32_t *)builder->items.data;
        out->ends = out->begins + 1;
    } else {
        out->words = (uint64_t *)builder->items.data;
    }
    return ROWMILL_OK;
}

rowmill_status rm_builder_copy(rm_builder *builder, rm_arena *arena, rm_vector *out,
                               rowmill_error *err)
{
    rm_vector view;

    RM_TRY(rm_builder_view(builder, &view, err));
    return rm_vector_concat(&view, 1, arena, out, err);
}

size_t rm_builder_size(const rm_builder *builder)
{
    return builder->states.size + builder->items.size + builder->text.size;
}

void rm_builder_truncate(rm_builder *builder, uint32_t count)
{
    const bool text = rm_type_is_text(builder->type);

    if (builder->states.failed || builder->items.failed)
        return;
    builder->count = count;
    builder->states.size = count;
    builder->items.size = !text ? 8 * (size_t)count : count ? 4 * ((size_t)count + 1) : 0;
    if (text && !builder->text.failed)
        builder->text.size = count ? rm_load32(builder->items.data + 4 * (size_t)count) : 0;
}

void rm_builder_clear(rm_builder *builder)
{
    builder->count = 0;
    builder->any_missing = false;
    builder->states.size = builder->items.size = builder->text.size = 0;
}

void rm_builder_free(rm_builder *builder)
{
    rm_buffer_free(&builder->states);
    rm_buffer_free(&builder->items);
    rm_buffer_free(&builder->text);
    *builder = (rm_builder){.type = builder->type};
}
