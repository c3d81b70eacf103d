/* Arrow's structures, and the entries of its dictionaries, as JSON. */
#include "data/json_text.h"
#include "formats/arrow_place.h"

#include <inttypes.h>

typedef struct printer {
    rm_buffer *out;
    rm_buffer padded; /* for a copy of text, since Arrow promises no padding */
    rm_arena *arena;
} printer;

static rowmill_status put_json(printer *self, const rm_arrow_type *type,
                               const struct ArrowArray *array, int64_t row, rowmill_error *err);

/* Stored JSON is printed as it is, so it must be sound, and on one line. */
static rowmill_status put_json_text(printer *self, rowmill_bytes text, rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(self->arena);
    rm_json *json;

    RM_TRY(rm_json_parse(text, false, self->arena, &json, NULL, err));
    if (memchr(text.data, '\n', text.size) || memchr(text.data, '\r', text.size))
        rm_put_json_tree(self->out, json, 0);
    else
        rm_put_bytes(self->out, text);
    rm_arena_rewind(self->arena, mark);
    return ROWMILL_OK;
}

static rowmill_status put_single(printer *self, place p, rowmill_error *err)
{
    rm_value value = {.type = extracted_type(p.type)};

    if (!rm_type_is_text(value.type)) {
        value.integer = number_at(p);
    } else {
        self->padded.size = 0;
        rm_put_bytes(&self->padded, bytes_at(p));
        RM_TRY(rm_buffer_check(&self->padded, err));
        value.text = rm_buffer_bytes(&self->padded);
    }
    if (p.type->is_text)
        RM_TRY(check_text(value.text, err));
    if (p.type->is_json)
        return put_json_text(self, value.text, err);
    if (!p.type->logical.kind && !(is_unsigned_long(p.type) && value.integer < 0)) {
        rm_put_json(self->out, &value);
        return ROWMILL_OK;
    }
    const char *quote = p.type->kind == RM_ARROW_TIME || p.type->kind == RM_ARROW_FIXED ? "\"" : "";
    rm_put_text(self->out, quote);
    RM_TRY(rm_arrow_put_shown(p.type, value, self->out, err));
    rm_put_text(self->out, quote);
    return ROWMILL_OK;
}

/* A key that is no string is named by its JSON. */
static rowmill_status put_entry(printer *self, rm_arrow_slice entry, rowmill_error *err)
{
    const rm_arrow_slice key = rm_arrow_column(entry, 0), value = rm_arrow_column(entry, 1);
    rm_buffer *out = self->out;
    const size_t start = out->size;

    RM_TRY(put_json(self, key.type, key.array, key.first, err));
    RM_TRY(rm_buffer_check(out, err));
    if (out->data[start] != '"') {
        self->padded.size = 0;
        rm_put_bytes(&self->padded, rm_bytes_from(rm_buffer_bytes(out), start));
        out->size = start;
        rm_put_json_string(out, rm_buffer_bytes(&self->padded));
    }
    rm_put_byte(out, ':');
    return put_json(self, value.type, value.array, value.first, err);
}

static rowmill_status put_items(printer *self, place p, rowmill_error *err)
{
    const bool is_map = p.type->kind == RM_ARROW_MAP;
    const rm_arrow_slice items = items_at(p, 1);

    rm_put_byte(self->out, is_map ? '{' : '[');
    for (int64_t i = items.first; i < items.first + items.count; i++) {
        if (i > items.first)
            rm_put_byte(self->out, ',');
        RM_TRY(is_map ? put_entry(self, (rm_arrow_slice){items.type, items.array, i, 1}, err)
                      : put_json(self, items.type, items.array, i, err));
        if (self->out->size > MOST_TEXT)
            return rm_fail(err, ROWMILL_UNSUPPORTED, "a value passes the limit of %zu MiB",
                           RM_RECORD_LIMIT / RM_MIB);
    }
    rm_put_byte(self->out, is_map ? '}' : ']');
    return ROWMILL_OK;
}

static rowmill_status put_json(printer *self, const rm_arrow_type *type,
                               const struct ArrowArray *array, int64_t row, rowmill_error *err)
{
    place p;

    if (!locate(type, array, row, &p)) {
        rm_put_text(self->out, "null");
    } else if (p.type->kind == RM_ARROW_INTERVAL) {
        const char *parts = bytes_at(p).data;
        rm_put_format(self->out, "{\"months\":%d,\"days\":%d,\"nanoseconds\":%" PRId64 "}",
                      (int)rm_load32(parts), (int)rm_load32(parts + 4),
                      (int64_t)rm_load64(parts + 8));
    } else if (p.type->kind != RM_ARROW_STRUCT) {
        return p.type->kind < RM_ARROW_LIST ? put_single(self, p, err) : put_items(self, p, err);
    } else {
        rm_put_byte(self->out, '{');
        for (uint32_t c = 0; c < p.type->count; c++) {
            rm_put_text(self->out, c ? "," : "");
            rm_put_json_string(self->out, rm_text(p.type->children[c].name));
            rm_put_byte(self->out, ':');
            RM_TRY(put_json(self, &p.type->children[c], p.array->children[c], p.at, err));
        }
        rm_put_byte(self->out, '}');
    }
    return rm_buffer_check(&self->padded, err);
}

static rowmill_status note_own_entries(rm_arrow_type *type, const struct ArrowArray *values,
                                       rm_arena *arena, rowmill_error *err)
{
    rm_arena scratch = {0};
    rm_buffer text = {0};
    printer self = {.out = &text, .arena = &scratch};
    rowmill_status status = ROWMILL_OK;
    place p;

    rm_put_byte(&text, '[');
    for (int64_t i = 0;
         status == ROWMILL_OK && i < values->length && text.size <= RM_ARROW_ENTRIES_LIMIT; i++) {
        if (!locate(type->dictionary, values, i, &p))
            continue;
        rm_put_text(&text, text.size > 1 ? "," : "");
        status = put_json(&self, type->dictionary, values, i, err);
    }
    rm_put(&text, "]", sizeof "]");
    if (status == ROWMILL_OK && (status = rm_buffer_check(&text, err)) == ROWMILL_OK)
        status = rm_arrow_add_entries(
            type, text.size - 1 > RM_ARROW_ENTRIES_LIMIT ? NULL : text.data, arena, err);
    rm_buffer_free(&self.padded);
    rm_buffer_free(&text);
    rm_arena_free(&scratch);
    return status;
}

rowmill_status rm_arrow_note_entries(rm_arrow_type *type, const struct ArrowArray *array,
                                     rm_arena *arena, rowmill_error *err)
{
    for (uint32_t c = 0; c < type->count; c++)
        RM_TRY(rm_arrow_note_entries(&type->children[c], array->children[c], arena, err));
    return type->dictionary && type->entries ? note_own_entries(type, array->dictionary, arena, err)
                                             : ROWMILL_OK;
}

rowmill_status rm_arrow_extract_json(rm_arrow_slice slice, rm_arena *arena, rm_vector *out,
                                     rowmill_error *err)
{
    rm_builder builder = {.type = RM_TYPE_AVRO};
    printer self = {.out = &builder.text, .arena = arena};
    rowmill_status status = ROWMILL_OK;
    place p;

    for (int64_t row = slice.first; status == ROWMILL_OK && row < slice.first + slice.count;
         row++) {
        const bool is_there = locate(slice.type, slice.array, row, &p);
        if (is_there)
            status = put_json(&self, slice.type, slice.array, row, err);
        rm_builder_end_text(&builder, is_there ? RM_PRESENT : RM_NULL);
    }
    rm_buffer_free(&self.padded);
    return take_built(status, &builder, arena, out, err);
}
