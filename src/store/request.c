#include "store/request.h"

#include "store/schemas.h"

size_t rm_entity_length(const rm_layout *layout, rowmill_bytes key)
{
    return rm_key_length(rm_layout_stored_key(layout), key);
}

static bool answers_to(const rm_label *label, rowmill_bytes name, bool loosely)
{
    if (label->disabled)
        return false;
    for (uint32_t i = 0; i <= label->alias_count; i++) {
        const rowmill_bytes own = rm_text(i ? label->aliases[i - 1] : label->name);
        if (loosely ? rm_names_alike(own, name) : rm_equal(own, name))
            return true;
    }
    return false;
}

rm_family *rm_find_family(const rm_layout *layout, rowmill_bytes name)
{
    for (uint32_t i = 0; i < layout->family_count; i++)
        if (answers_to(&layout->families[i].label, name, false) &&
            !rm_layout_group(layout, layout->families[i].group)->label.disabled)
            return &layout->families[i];
    return NULL;
}

ptrdiff_t rm_find_key_part(const rm_layout *layout, const char *name)
{
    const char *names[RM_KEY_PARTS_LIMIT];

    for (uint32_t p = 0; p < layout->key.count; p++)
        names[p] = layout->key.parts[p].name;
    return rm_layout_hides_keys(layout) ? -1 : rm_names_find(names, layout->key.count, name);
}

static bool is_enabled(const rm_layout *layout, const rm_column *column)
{
    return !column->label.disabled && !rm_layout_family(layout, column->family)->label.disabled &&
           !rm_column_group(layout, column)->label.disabled;
}

const char *rm_selection_name(const rm_layout *layout, const rm_selection *selection,
                              rm_arena *arena)
{
    const char *family = rm_layout_family(layout, selection->column->family)->label.name;
    const rowmill_bytes qualifier =
        selection->qualifier.data ? selection->qualifier : rm_text(selection->column->label.name);

    return rm_selects_family(selection)
               ? family
               : rm_arena_printf(arena, "%s:%.*s", family, (int)qualifier.size, qualifier.data);
}

/* Counts the columns of `family`, or of any, that answer to `name`; keeps the first two. */
static size_t match(const rm_layout *layout, const rm_name_index *index, const rm_family *family,
                    rowmill_bytes name, bool loosely, const rm_column *found[2])
{
    rm_name_search search = rm_name_search_of(index, layout->column_count, name);
    size_t count = 0;

    for (uint32_t i; count < 2 && rm_name_search_next(&search, &i);) {
        const rm_column *column = &layout->columns[i];
        if ((!family || column->family == family->label.id) && !rm_column_is_map(column) &&
            answers_to(&column->label, name, loosely) && is_enabled(layout, column))
            found[count++] = column;
    }
    return count;
}

static rowmill_status no_such_column(const rm_layout *layout, const char *name, rowmill_error *err)
{
    const bool qualified = strchr(name, ':') != NULL;
    rm_arena arena = {0};
    const char **names =
        rm_arena_alloc(&arena, (layout->column_count + layout->key.count) * sizeof *names);
    size_t count = 0;

    rm_error_set(err, ROWMILL_NOT_FOUND, "no column \"%s\"", rm_excerpt_of(rm_text(name)).text);
    for (uint32_t i = 0; names && i < layout->column_count; i++) {
        const rm_selection whole = {.column = &layout->columns[i]};
        names[count] = qualified || rm_column_is_map(whole.column)
                           ? rm_selection_name(layout, &whole, &arena)
                           : whole.column->label.name;
        count += names[count] && is_enabled(layout, whole.column);
    }
    for (uint32_t p = 0;
         names && !qualified && !rm_layout_hides_keys(layout) && p < layout->key.count; p++)
        names[count++] = layout->key.parts[p].name;
    const rm_family *family = rm_find_family(layout, rm_text(name));
    if (rm_find_key_part(layout, name) >= 0)
        rm_error_append(err, ": that is part of the row key");
    else if (family)
        rm_error_append(err, ": that is a family; name one of its columns, as %s:QUALIFIER",
                        family->label.name);
    else
        rm_suggest_among(names, count, name, err);
    rm_arena_free(&arena);
    return ROWMILL_NOT_FOUND;
}

static const rm_column *first_column(const rm_layout *layout, const rm_family *family)
{
    for (uint32_t i = 0; i < layout->column_count; i++)
        if (layout->columns[i].family == family->label.id)
            return &layout->columns[i];
    return NULL;
}

rowmill_status rm_index_columns(const rm_layout *layout, rm_arena *arena, rm_name_index *out,
                                rowmill_error *err)
{
    size_t names = layout->column_count;

    for (uint32_t i = 0; i < layout->column_count; i++)
        names += layout->columns[i].label.alias_count;
    RM_TRY(rm_name_index_new(names, arena, out, err));
    for (uint32_t i = 0; i < layout->column_count; i++) {
        const rm_label *label = &layout->columns[i].label;
        rm_name_index_add(out, label->name, i);
        for (uint32_t a = 0; a < label->alias_count; a++)
            rm_name_index_add(out, label->aliases[a], i);
    }
    return ROWMILL_OK;
}

rowmill_status rm_seek_column(const rm_layout *layout, const rm_name_index *index, const char *name,
                              rm_selection *out, rowmill_error *err)
{
    const char *colon = strchr(name, ':');
    const rm_family *family =
        colon ? rm_find_family(layout, rm_bytes(name, (size_t)(colon - name))) : NULL;
    const rm_column *found[2];
    size_t count = 0;

    *out = (rm_selection){0};
    if (family && family->is_map) {
        *out =
            (rm_selection){.column = first_column(layout, family), .qualifier = rm_text(colon + 1)};
        return ROWMILL_OK;
    }
    for (int loosely = 0; loosely < 2 && count == 0; loosely++) {
        if (family)
            count = match(layout, index, family, rm_text(colon + 1), loosely, found);
        /* A qualifier may itself hold a colon. */
        if (count == 0)
            count = match(layout, index, NULL, rm_text(name), loosely, found);
    }
    if (count > 1)
        return rm_fail(
            err, ROWMILL_INVALID, "\"%s\" could be %s:%s or %s:%s; write the one you mean",
            rm_excerpt_of(rm_text(name)).text,
            rm_layout_family(layout, found[0]->family)->label.name, found[0]->label.name,
            rm_layout_family(layout, found[1]->family)->label.name, found[1]->label.name);
    out->column = count ? found[0] : NULL;
    return ROWMILL_OK;
}

rowmill_status rm_find_column(const rm_layout *layout, const char *name, rm_selection *out,
                              rowmill_error *err)
{
    RM_TRY(rm_seek_column(layout, NULL, name, out, err));
    return out->column ? ROWMILL_OK : no_such_column(layout, name, err);
}

static rowmill_status add_once(rm_selection selection, uint32_t earlier, rm_arena *arena,
                               rm_selection **selections, uint32_t *count, rowmill_error *err)
{
    for (uint32_t i = 0; i < earlier; i++) {
        rm_selection *known = &(*selections)[i];
        if (known->column == selection.column &&
            (!known->qualifier.data ||
             (selection.qualifier.data && rm_equal(known->qualifier, selection.qualifier))))
            return ROWMILL_OK;
        if (known->column == selection.column && !selection.qualifier.data)
            return rm_fail(err, ROWMILL_INVALID,
                           "a map family cannot be asked for together with one of its columns");
    }
    RM_PUSH(*selections, *count, arena, selection);
    return ROWMILL_OK;
}

rowmill_status rm_select(const rm_layout *layout, const char *name, rm_arena *arena,
                         rm_selection **selections, uint32_t *count, rowmill_error *err)
{
    const rm_family *family = name ? rm_find_family(layout, rm_text(name)) : NULL;
    const uint32_t earlier = *count;
    rm_selection one;

    if (name && !family) {
        RM_TRY(rm_find_column(layout, name, &one, err));
        return add_once(one, earlier, arena, selections, count, err);
    }
    for (uint32_t i = 0; i < layout->column_count; i++)
        if ((!family || layout->columns[i].family == family->label.id) &&
            is_enabled(layout, &layout->columns[i]))
            RM_TRY(add_once((rm_selection){.column = &layout->columns[i]}, earlier, arena,
                            selections, count, err));
    return ROWMILL_OK;
}

rowmill_status rm_decoded_type(const rm_layout *layout, const rm_column *column, rm_type *type,
                               rowmill_error *err)
{
    rm_cell_decoder *decoder;

    RM_TRY(rm_cell_decoder_open(layout, column, NULL, RM_AS_JSON, &decoder, err));
    *type = rm_cell_decoder_type(decoder, column);
    rm_cell_decoder_close(decoder);
    return ROWMILL_OK;
}
