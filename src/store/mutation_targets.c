#include "store/mutation_targets.h"

#include "base/utf8.h"

#include <stdlib.h>

#define REMEMBERED 64

/* A name that was looked up, with the encoder for its column and the schema that came with it. */
typedef struct known_name {
    rm_buffer name; /* with its NUL; empty if the entry is free */
    char *schema;
    rm_target target;
    bool is_family;
    rm_cell_encoder *encoder;
    rm_type plain_type; /* of the values that need no encoder; RM_TYPE_NULL if none is known */
} known_name;

typedef struct rm_target_finder {
    rm_arena *arena;
    rm_layout *layout;
    bool edited; /* the layout was replaced, so all that was found must be found again */
    known_name known[REMEMBERED];
} finder;

static void forget_names(finder *self)
{
    for (size_t k = 0; k < REMEMBERED; k++) {
        rm_cell_encoder_close(self->known[k].encoder);
        rm_buffer_free(&self->known[k].name);
        free(self->known[k].schema);
        self->known[k] = (known_name){0};
    }
}

static rowmill_status find_place(const finder *self, const char *name, rm_target *out,
                                 bool *is_family, rowmill_error *err)
{
    const rm_layout *layout = self->layout;
    const rm_family *family = rm_find_family(layout, rm_text(name));
    rm_selection selection;

    *out = (rm_target){0};
    for (uint32_t c = 0; family && c < layout->column_count; c++)
        if (layout->columns[c].family == family->label.id && out->column_count++ == 0)
            out->column = c;
    if ((*is_family = family != NULL))
        return ROWMILL_OK;
    RM_TRY(rm_find_column(layout, name, &selection, err));
    if (selection.qualifier.size > RM_KEY_LIMIT ||
        (selection.qualifier.data && !rm_utf8_valid(selection.qualifier)))
        return rm_fail(err, ROWMILL_BAD_DATA, "a qualifier must be UTF-8 text of at most %zu bytes",
                       RM_KEY_LIMIT);
    *out = (rm_target){.column = (uint32_t)(selection.column - layout->columns),
                       .column_count = 1,
                       .qualifier = selection.qualifier};
    return ROWMILL_OK;
}

static bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

/* The name comes with its NUL. */
static known_name *entry_for(finder *self, rowmill_bytes name)
{
    size_t hash = name.size;

    for (size_t at = name.size - RM_MIN(name.size, 6); at < name.size; at++)
        hash = hash * 31 + (unsigned char)name.data[at];
    return &self->known[hash % REMEMBERED];
}

static void copy_target(const known_name *known, const char *name, rm_target *out)
{
    *out = known->target;
    if (out->qualifier.data)
        out->qualifier.data = name + (known->name.size - 1 - out->qualifier.size);
}

static rowmill_status look_up(finder *self, const rm_mutation *item, known_name **out,
                              rowmill_error *err)
{
    const rowmill_bytes name = rm_bytes(item->column, strlen(item->column) + 1);
    known_name *known = *out = entry_for(self, name);
    const bool same_schema = same_text(known->schema, item->schema);
    if (same_schema && rm_equal(rm_buffer_bytes(&known->name), name))
        return ROWMILL_OK;
    const uint32_t column_before = known->target.column;
    rm_cell_encoder *encoder = known->encoder;
    known->name.size = 0;
    known->encoder = NULL;
    known->plain_type = RM_TYPE_NULL;
    const rowmill_status status =
        find_place(self, item->column, &known->target, &known->is_family, err);
    /* The cells of a map family share an encoder. */
    if (status == ROWMILL_OK && same_schema && column_before == known->target.column)
        known->encoder = encoder;
    else
        rm_cell_encoder_close(encoder);
    RM_TRY(status);
    if (!same_schema) {
        free(known->schema);
        known->schema = NULL;
        RM_NEED(!item->schema || (known->schema = strdup(item->schema)));
    }
    rm_put_bytes(&known->name, name);
    return rm_buffer_check(&known->name, err);
}

static rowmill_status encode(finder *self, const rm_mutation *item, known_name *known,
                             rm_value *cell, rowmill_error *err)
{
    const rm_schema *writer = NULL;
    rm_layout *edited = NULL;

    if (rm_type_is_text(item->value.type) && item->value.text.size > RM_VALUE_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "the value has %zu bytes; the limit is %zu MiB",
                       item->value.text.size, RM_VALUE_LIMIT / RM_MIB);
    if (!known->encoder) {
        if (item->schema)
            RM_TRY(rm_schema_parse(rm_text(item->schema), self->arena, &writer, err));
        RM_TRY(rm_cell_encoder_open(self->layout, &self->layout->columns[known->target.column],
                                    writer, &known->encoder, &edited, err));
    }
    if (edited) {
        forget_names(self);
        rm_layout_release(self->layout);
        self->layout = edited;
        self->edited = true;
        return ROWMILL_OK;
    }
    const rm_column *column = &self->layout->columns[known->target.column];
    if (!item->schema && !column->counter && rm_cell_encoder_is_plain(known->encoder))
        known->plain_type = column->type;
    RM_TRY(rm_encode_cell(known->encoder, item->form, &item->value, cell, err));
    if (rm_type_is_text(cell->type) &&
        !(rm_type_is_text(item->value.type) && cell->text.data == item->value.text.data))
        RM_NEED(cell->text.data = rm_arena_copy(self->arena, cell->text));
    return ROWMILL_OK;
}

static rowmill_status check_kind(const rm_mutation *item, const rm_column *column,
                                 rowmill_error *err)
{
    if (item->kind == ROWMILL_INCREMENT && !column->counter)
        return rm_fail(err, ROWMILL_BAD_DATA, "only a counter can be incremented");
    if (item->kind == ROWMILL_INCREMENT && !rm_type_is_integer(item->value.type))
        return rm_fail(err, ROWMILL_INVALID, "an increment takes an integer");
    if (item->kind == ROWMILL_PUT_AT && column->counter)
        return rm_fail(err, ROWMILL_BAD_DATA, "a counter takes no timestamp");
    return ROWMILL_OK;
}

static rowmill_status find_target(finder *self, const rm_mutation *item, rm_target *out,
                                  rowmill_error *err)
{
    const bool broad = item->kind == ROWMILL_DELETE || item->kind == ROWMILL_DELETE_UPTO;
    const bool timed = item->kind == ROWMILL_PUT_AT || item->kind == ROWMILL_DELETE_AT ||
                       item->kind == ROWMILL_DELETE_UPTO;
    known_name *known;

    if ((unsigned)item->kind > ROWMILL_CHECK)
        return rm_fail(err, ROWMILL_INVALID, "%d is no kind of write", (int)item->kind);
    if (timed && (item->timestamp < 0 || (item->timestamp == INT64_MAX && !broad)))
        return rm_fail(err, ROWMILL_INVALID, "a timestamp is a number of milliseconds from 0 up");
    *out = (rm_target){.column = RM_WHOLE_ROW, .column_count = 1};
    if (!item->column)
        return broad ? ROWMILL_OK
                     : rm_fail(err, ROWMILL_INVALID, "this kind of write needs a column");
    RM_TRY(look_up(self, item, &known, err));
    copy_target(known, item->column, out);
    if (broad)
        return ROWMILL_OK;
    if (known->is_family)
        return rm_fail(err, ROWMILL_INVALID,
                       "\"%s\" is a family; name one of its columns, as in %s:QUALIFIER",
                       item->column, item->column);
    rowmill_status status = check_kind(item, &self->layout->columns[out->column], err);
    const bool has_value = item->kind <= ROWMILL_PUT_AT ||
                           (item->kind == ROWMILL_CHECK && item->value.type != RM_TYPE_NULL);
    if (status == ROWMILL_OK && has_value)
        status = encode(self, item, known, &out->cell, err);
    if (status != ROWMILL_OK)
        rm_error_prefix(err, "column \"%s\": ", rm_excerpt_of(rm_text(item->column)).text);
    return status;
}

rowmill_status rm_target_finder_open(rm_layout *layout, rm_target_finder **out, rowmill_error *err)
{
    RM_NEED(*out = calloc(1, sizeof **out));
    (*out)->layout = rm_layout_hold(layout);
    return ROWMILL_OK;
}

rowmill_status rm_find_target(rm_target_finder *self, const rm_mutation *item, rm_arena *arena,
                              rm_target *out, rm_layout **edited, rowmill_error *err)
{
    self->arena = arena;
    self->edited = false;
    const rowmill_status status = find_target(self, item, out, err);
    *edited = self->edited ? self->layout : NULL;
    return status;
}

bool rm_find_plain_target(rm_target_finder *self, const char *name, rm_type type, rm_target *out)
{
    const rowmill_bytes whole = rm_bytes(name, strlen(name) + 1);
    const known_name *known = entry_for(self, whole);

    if (known->plain_type != type || !rm_equal(rm_buffer_bytes(&known->name), whole))
        return false;
    copy_target(known, name, out);
    return true;
}

void rm_target_finder_close(rm_target_finder *self)
{
    if (!self)
        return;
    forget_names(self);
    rm_layout_release(self->layout);
    free(self);
}

rowmill_status rm_find_targets(const rm_snapshot *snapshot, const rm_mutation *items, size_t count,
                               rm_arena *arena, rm_targets *out, rowmill_error *err)
{
    finder self = {.arena = arena, .layout = rm_layout_hold(snapshot->layout)};
    rowmill_status status = ROWMILL_OK;

    if (count > RM_MUTATIONS_LIMIT)
        status = rm_fail(err, ROWMILL_UNSUPPORTED, "one commit takes at most %zu writes",
                         RM_MUTATIONS_LIMIT);
    else if (!(out->items = rm_arena_alloc(arena, count * sizeof *out->items)))
        status = rm_no_memory(err);
    for (size_t i = 0; status == ROWMILL_OK && i < count; i = self.edited ? 0 : i + 1) {
        self.edited = false;
        status = find_target(&self, &items[i], &out->items[i], err);
    }
    forget_names(&self);
    out->layout = self.layout;
    return status;
}
