#include "store/map_rows.h"

RM_INLINE bool belongs_to(rowmill_bytes key, rowmill_bytes entity)
{
    return key.size >= entity.size && rm_same_padded(key.data, entity.data, entity.size) &&
           (key.size == entity.size) | (key.data[entity.size] == '\0');
}

/* Reads each key of the rows from `first` up to `end`. */
static void add_each(const rm_layout *layout, const rm_vector *keys, uint32_t first, uint32_t end,
                     rowmill_bytes *entity, rm_entity_rows *out)
{
    for (uint32_t at = first; at < end; at++) {
        const rowmill_bytes key = rm_vector_entry(keys, out->order[at]);
        if (entity->data && belongs_to(key, *entity))
            continue;
        *entity = rm_bytes(key.data, rm_entity_length(layout, key));
        out->starts[out->count] = at;
        out->lengths[out->count++] = (uint32_t)entity->size;
    }
}

/* Keys are sorted, so if the last row before the next own one belongs to an entity, all do. */
rowmill_status rm_find_entities(const rm_layout *layout, const rm_vector *keys, const uint8_t *own,
                                rm_arena *arena, rm_entity_rows *out, rowmill_error *err)
{
    const uint32_t *order = out->order, rows = keys->count;
    rowmill_bytes entity = {0};
    uint32_t *heads, count = 0;

    RM_NEW(heads, arena, rows + 1);
    for (uint32_t at = 0; at < rows; at++) {
        heads[count] = at;
        count += own[order[at]] != RM_ABSENT;
    }
    heads[count] = rows;
    out->count = 0;
    add_each(layout, keys, 0, heads[0], &entity, out);
    for (const uint32_t *head = heads; head < heads + count; head++) {
        const rowmill_bytes key = rm_vector_entry(keys, order[*head]);
        const bool repeats = entity.data && key.size == entity.size &&
                             rm_same_padded(key.data, entity.data, key.size);

        entity = key;
        out->starts[out->count] = *head;
        out->lengths[out->count] = (uint32_t)key.size;
        out->count += !repeats;
        if (!belongs_to(rm_vector_entry(keys, order[head[1] - 1]), key))
            add_each(layout, keys, *head + 1, head[1], &entity, out);
    }
    out->starts[out->count] = rows;
    return ROWMILL_OK;
}

rowmill_status rm_keep_qualifier(const rm_entity_rows *entities, const rm_vector *keys,
                                 rowmill_bytes qualifier, rm_vector *cells, rm_arena *arena,
                                 rowmill_error *err)
{
    const uint32_t *order = entities->order, *starts = entities->starts, rows = keys->count;
    const size_t size = qualifier.size;
    const uint64_t mask = rm_low_bits(8 * (unsigned)RM_MIN(size, 8)),
                   head = rm_load64(qualifier.data) & mask;
    const rm_vector texts = *keys;
    uint32_t *likely, count = 0;
    uint8_t *states;

    RM_NEW(likely, arena, rows);
    RM_NEW(states, arena, rows);
    memset(states, RM_ABSENT, rows);
    /* Without a branch, list the keys that end as the qualifier starts. */
    for (uint32_t at = 0; at < rows; at++) {
        const rowmill_bytes key = rm_vector_entry(&texts, order[at]);
        likely[count] = at;
        count += (rm_load64(key.data + key.size - RM_MIN(size, key.size)) & mask) == head;
    }
    for (uint32_t i = 0, e = 0; i < count; i++) {
        const uint32_t row = order[likely[i]];
        const rowmill_bytes key = rm_vector_entry(&texts, row);

        while (starts[e + 1] <= likely[i])
            e++;
        if (key.size == entities->lengths[e] + 1 + size &&
            rm_same_padded(key.data + key.size - size, qualifier.data, size))
            states[row] = (uint8_t)rm_vector_state(cells, row);
    }
    cells->states = states;
    return ROWMILL_OK;
}
