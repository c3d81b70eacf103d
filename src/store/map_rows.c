#include "store/map_rows.h"

RM_INLINE bool belongs_to(rowmill_bytes key, rowmill_bytes entity)
{
    return key.size >= entity.size && rm_same_padded(key.data, entity.data, entity.size) &&
           (key.size == entity.size) | (key.data[entity.size] == '\0');
}

/* Reads each key of the rows from `first` up to `end`. */
RM_INLINE void add_each(const rm_layout *layout, rm_vector keys, uint32_t first, uint32_t end,
                        rowmill_bytes *entity, rm_entity_rows *out)
{
    for (uint32_t at = first; at < end; at++) {
        const rowmill_bytes key = rm_vector_entry(&keys, out->order[at]);
        if (entity->data && belongs_to(key, *entity))
            continue;
        *entity = rm_bytes(key.data, rm_entity_length(layout, key));
        out->starts[out->count] = at;
        out->lengths[out->count++] = (uint32_t)entity->size;
    }
}

/* Keys are sorted, so if the last row before the next own one belongs to an entity, all do. */
rowmill_status rm_find_entities(const rm_layout *layout, const rm_vector *keys,
                                const uint8_t *is_own, bool may_repeat, rm_arena *arena,
                                rm_entity_rows *out, rowmill_error *err)
{
    const rm_vector texts = *keys;
    rm_entity_rows found = *out;
    rowmill_bytes entity = {0};
    uint32_t *heads;

    RM_NEW(heads, arena, texts.count + 1);
    const uint32_t count = rm_list_rows(is_own, texts.count, 1, heads);
    heads[count] = texts.count;
    found.count = 0;
    add_each(layout, texts, 0, heads[0], &entity, &found);
    for (const uint32_t *head = heads; head < heads + count; head++) {
        const rowmill_bytes key = rm_vector_entry(&texts, found.order[*head]);

        if (!may_repeat || !entity.data || !belongs_to(key, entity)) {
            found.starts[found.count] = *head;
            found.lengths[found.count++] = (uint32_t)key.size;
        }
        entity = key;
        if (!belongs_to(rm_vector_entry(&texts, found.order[head[1] - 1]), key))
            add_each(layout, texts, *head + 1, head[1], &entity, &found);
    }
    found.starts[found.count] = texts.count;
    *out = found;
    return ROWMILL_OK;
}

bool rm_rows_are_headed(const rm_layout *layout, const rm_vector *keys, const uint32_t *heads,
                        uint32_t count)
{
    for (uint32_t h = 0; h < count; h++) {
        const rowmill_bytes key = rm_vector_entry(keys, heads[h]);
        const uint32_t end = h + 1 < count ? heads[h + 1] : keys->count;

        if (rm_entity_length(layout, key) != key.size ||
            !belongs_to(rm_vector_entry(keys, end - 1), key))
            return false;
    }
    return true;
}

/* The entity of a row, which is not before `from`. Counting a few at a time spares branches. */
RM_INLINE uint32_t entity_at(const rm_entity_rows *entities, uint32_t from, uint32_t at)
{
    enum { STEP = 8 };

    for (uint32_t passed = STEP; passed == STEP && from + STEP <= entities->count; from += passed) {
        const uint32_t *next = entities->starts + from + 1;
        passed = 0;
        for (size_t i = 0; i < STEP; i++)
            passed += next[i] <= at;
    }
    while (entities->starts[from + 1] <= at)
        from++;
    return from;
}

rowmill_status rm_pick_qualifier(const rm_entity_rows *entities, const rm_vector *keys,
                                 rowmill_bytes qualifier, const rm_vector *cells, rm_arena *arena,
                                 rm_vector *out, rowmill_error *err)
{
    const uint32_t *order = entities->order, rows = keys->count;
    const size_t size = qualifier.size;
    const uint64_t mask = ~rm_low_bits(64 - 8 * (unsigned)RM_MIN(size, 8));
    const rm_vector texts = *keys;
    uint32_t *likely, *picks;
    uint8_t *ends_so, *states;
    char *padded;

    RM_NEW_ZERO(padded, arena, 8 + size);
    qualifier.data = memcpy(padded + 8, qualifier.data, size);
    RM_NEW(likely, arena, rows);
    RM_NEW(ends_so, arena, rows);
    RM_NEW_ZERO(picks, arena, entities->count);
    RM_NEW(states, arena, entities->count);
    memset(states, RM_ABSENT, entities->count);
    /* Without a branch, rule out the keys that do not end as the qualifier does. */
    const uint64_t tail = rm_load64(padded + size);
    for (size_t at = 0; at < rows; at++) {
        const uint32_t end = texts.ends[order[at]];
        ends_so[at] = end < 8 || ((rm_load64(texts.text + end - 8) ^ tail) & mask) == 0;
    }
    for (uint32_t i = 0, e = 0, count = rm_list_rows(ends_so, rows, 1, likely); i < count; i++) {
        const uint32_t row = order[likely[i]];
        const rowmill_bytes key = rm_vector_entry(&texts, row);

        e = entity_at(entities, e, likely[i]);
        if (key.size == entities->lengths[e] + 1 + size && states[e] == RM_ABSENT &&
            rm_same_padded(key.data + key.size - size, qualifier.data, size)) {
            picks[e] = row;
            states[e] = (uint8_t)rm_vector_state(cells, row);
        }
    }
    rm_vector values = *cells;
    values.states = NULL;
    RM_TRY(rm_vector_take(&values, picks, entities->count, arena, out, err));
    out->states = states;
    return ROWMILL_OK;
}
