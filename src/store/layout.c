#include "store/layout.h"

#include "store/segment.h"

rowmill_status rm_layout_new(rm_layout **out, rowmill_error *err)
{
    rm_arena arena = {0};

    RM_NEW(*out, &arena, 1);
    **out = (rm_layout){.references = 1,
                        .arena = arena,
                        .version = 1,
                        .description = "",
                        .history_ms = RM_DEFAULT_HISTORY_MS,
                        .next_id = RM_FIRST_COLUMN_ID};
    return ROWMILL_OK;
}

rm_layout *rm_layout_hold(rm_layout *layout)
{
    layout->references++;
    return layout;
}

void rm_layout_release(rm_layout *layout)
{
    if (layout && --layout->references == 0)
        rm_arena_free(&layout->arena);
}

rowmill_status rm_check_name_size(const char *name, rowmill_error *err)
{
    return strlen(name) > RM_KEY_LIMIT ? rm_fail(err, ROWMILL_UNSUPPORTED,
                                                 "a name can have at most %zu bytes", RM_KEY_LIMIT)
                                       : ROWMILL_OK;
}

static rowmill_status new_label(rm_layout *layout, const char *name, rm_label *label,
                                rowmill_error *err)
{
    RM_TRY(rm_check_name_size(name, err));
    *label = (rm_label){.id = layout->next_id++, .description = ""};
    RM_NEED(label->name = rm_arena_copy(&layout->arena, rm_text(name)));
    return ROWMILL_OK;
}

rowmill_status rm_layout_add_group(rm_layout *layout, const char *name, rm_group **out,
                                   rowmill_error *err)
{
    rm_group group = {.max_versions = RM_UNLIMITED, .ttl_seconds = RM_UNLIMITED};

    RM_TRY(new_label(layout, name, &group.label, err));
    RM_PUSH(layout->groups, layout->group_count, &layout->arena, group);
    *out = &layout->groups[layout->group_count - 1];
    return ROWMILL_OK;
}

rowmill_status rm_layout_add_family(rm_layout *layout, uint32_t group, const char *name,
                                    rm_family **out, rowmill_error *err)
{
    rm_family family = {.group = group};

    RM_TRY(new_label(layout, name, &family.label, err));
    RM_PUSH(layout->families, layout->family_count, &layout->arena, family);
    *out = &layout->families[layout->family_count - 1];
    return ROWMILL_OK;
}

rowmill_status rm_layout_add_column(rm_layout *layout, uint32_t family, const char *name,
                                    rm_type type, rm_column **out, rowmill_error *err)
{
    rm_column column = {.family = family,
                        .type = type,
                        .validation = layout->validation,
                        .default_reader = RM_NO_SCHEMA,
                        .awaited_class = ""};
    const rm_family *owner = rm_layout_family(layout, family);
    uint32_t at = layout->column_count;

    if (layout->column_count == RM_COLUMNS_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "a table can have at most %d columns",
                       RM_COLUMNS_LIMIT);
    RM_TRY(new_label(layout, name, &column.label, err));
    if (type != RM_TYPE_NULL && type != RM_TYPE_AVRO)
        RM_TRY(rm_column_set_type(layout, &column, type, err));
    RM_PUSH(layout->columns, layout->column_count, &layout->arena, column);
    for (; at > 0 && rm_layout_family(layout, layout->columns[at - 1].family) > owner; at--)
        layout->columns[at] = layout->columns[at - 1];
    layout->columns[at] = column;
    *out = &layout->columns[at];
    return ROWMILL_OK;
}

bool rm_schema_set_has(const rm_schema_set *set, uint32_t number)
{
    for (uint32_t i = 0; i < set->count; i++)
        if (set->numbers[i] == number)
            return true;
    return false;
}

rowmill_status rm_schema_set_add(rm_layout *layout, rm_schema_set *set, uint32_t number,
                                 rowmill_error *err)
{
    if (!rm_schema_set_has(set, number))
        RM_PUSH(set->numbers, set->count, &layout->arena, number);
    return ROWMILL_OK;
}

rowmill_status rm_column_set_type(rm_layout *layout, rm_column *column, rm_type type,
                                  rowmill_error *err)
{
    column->type = type;
    column->default_reader = type;
    column->readers = column->writers = column->recorded = (rm_schema_set){0};
    RM_TRY(rm_schema_set_add(layout, &column->readers, type, err));
    RM_TRY(rm_schema_set_add(layout, &column->writers, type, err));
    return rm_schema_set_add(layout, &column->recorded, type, err);
}

/* `items` are structs that start with a label. */
static void *find_by_id(void *items, uint32_t count, size_t size, uint32_t id)
{
    for (uint32_t i = 0; i < count; i++)
        if (((rm_label *)((char *)items + i * size))->id == id)
            return (char *)items + i * size;
    return NULL;
}

rm_group *rm_layout_group(const rm_layout *layout, uint32_t id)
{
    return find_by_id(layout->groups, layout->group_count, sizeof(rm_group), id);
}

rm_family *rm_layout_family(const rm_layout *layout, uint32_t id)
{
    return find_by_id(layout->families, layout->family_count, sizeof(rm_family), id);
}

rm_column *rm_layout_column(const rm_layout *layout, uint32_t id)
{
    /* Columns that were made together have ids in a row. */
    const uint32_t last = layout->column_count - 1,
                   guess = layout->column_count ? id - layout->columns[last].label.id + last : 0;

    if (guess < layout->column_count && layout->columns[guess].label.id == id)
        return &layout->columns[guess];
    return find_by_id(layout->columns, layout->column_count, sizeof(rm_column), id);
}

rm_group *rm_column_group(const rm_layout *layout, const rm_column *column)
{
    return rm_layout_group(layout, rm_layout_family(layout, column->family)->group);
}

bool rm_layout_has_maps(const rm_layout *layout)
{
    for (uint32_t i = 0; i < layout->family_count; i++)
        if (layout->families[i].is_map)
            return true;
    return false;
}

const rm_key_format *rm_layout_stored_key(const rm_layout *layout)
{
    static rm_key_part hash = {"hash", RM_TYPE_BYTES, false};
    static const rm_key_format hashed = {.parts = &hash, .count = 1};

    return rm_layout_hides_keys(layout) ? &hashed : &layout->key;
}

bool rm_layout_same_key(const rm_layout *a, const rm_layout *b)
{
    bool same = a->key_kind == b->key_kind && a->key_suppressed == b->key_suppressed &&
                a->key.count == b->key.count;

    for (uint32_t p = 0; same && p < a->key.count; p++) {
        const rm_key_part *x = &a->key.parts[p], *y = &b->key.parts[p];
        same = x->type == y->type && x->nullable == y->nullable && strcmp(x->name, y->name) == 0;
    }
    return same;
}

bool rm_layout_covers(const rm_layout *later, const rm_layout *earlier)
{
    bool covers =
        rm_layout_same_key(later, earlier) && later->schema_count >= earlier->schema_count;

    for (uint32_t i = 0; covers && i < earlier->schema_count; i++)
        covers = strcmp(later->schemas[i], earlier->schemas[i]) == 0;
    for (uint32_t i = 0; covers && i < earlier->column_count; i++) {
        const rm_column *was = &earlier->columns[i], *is = rm_layout_column(later, was->label.id);
        covers = is && is->type == was->type && is->family == was->family &&
                 is->counter == was->counter && strcmp(is->label.name, was->label.name) == 0;
        for (uint32_t w = 0; covers && w < was->writers.count; w++)
            covers = rm_schema_set_has(&is->writers, was->writers.numbers[w]);
    }
    return covers;
}

bool rm_layout_keeps_everything(const rm_layout *layout)
{
    for (uint32_t g = 0; g < layout->group_count; g++)
        if (layout->groups[g].max_versions != RM_UNLIMITED ||
            layout->groups[g].ttl_seconds != RM_UNLIMITED)
            return false;
    return true;
}

static rm_arrow_note *find_arrow_note(const rm_layout *layout, bool is_key, uint32_t id)
{
    for (uint32_t n = 0; n < layout->arrow_note_count; n++)
        if (layout->arrow_notes[n].id == id && layout->arrow_notes[n].is_key == is_key)
            return &layout->arrow_notes[n];
    return NULL;
}

const char *rm_layout_arrow_type(const rm_layout *layout, bool is_key, uint32_t id)
{
    const rm_arrow_note *note = find_arrow_note(layout, is_key, id);

    return note ? note->type : NULL;
}

rowmill_status rm_layout_set_arrow_type(rm_layout *layout, bool is_key, uint32_t id,
                                        const char *type, rowmill_error *err)
{
    rm_arrow_note *known = find_arrow_note(layout, is_key, id), note = {is_key, id, NULL};

    if (type)
        RM_NEED(note.type = rm_arena_copy(&layout->arena, rm_text(type)));
    if (known)
        *known = type ? note : layout->arrow_notes[--layout->arrow_note_count];
    else if (type)
        RM_PUSH(layout->arrow_notes, layout->arrow_note_count, &layout->arena, note);
    return ROWMILL_OK;
}
